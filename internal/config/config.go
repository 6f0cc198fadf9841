// Package config reads the file that names watched trees and orphans to ignore.
package config

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/textfile"
)

const (
	maxSize = 1 << 20
	// DefaultConfirm is how long a root must live to count as started.
	DefaultConfirm = 900 * time.Millisecond
)

// Config is a checked configuration. The zero Config is that of an exporter with no file.
type Config struct {
	Trees []Tree
	// Ignore selects processes that are never the root of an orphaned tree.
	Ignore           []Selector
	NoDefaultIgnores bool
	// Warnings are about what is valid, but cannot work on this host.
	Warnings []string
}

// Tree is a watched tree. Root or Pidfile says who must be alive; Cgroup or Job says who belongs.
type Tree struct {
	Name    string
	Root    *Selector
	Pidfile string
	Cgroup  string
	Job     string
	Confirm time.Duration
}

// HasRoot reports whether the tree says who must be alive.
func (t *Tree) HasRoot() bool { return t.Root != nil || t.Pidfile != "" }

// HasGroup reports whether the kernel says who belongs.
func (t *Tree) HasGroup() bool { return t.Cgroup != "" || t.Job != "" }

// Key is the same for two trees that have one name and watch the same processes. State files hold it.
func (t *Tree) Key() string {
	var root Selector
	if t.Root != nil {
		root = *t.Root
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %q %q", root.Comm, root.Exe, root.Cmdline, root.User, t.Pidfile, t.Cgroup, t.Job))
	return fmt.Sprintf("%s/%x", t.Name, sum[:6])
}

// Selector picks processes. Each key that is set must match.
type Selector struct {
	Comm    []string         // any entry
	Exe     []string         // any entry
	Cmdline []*regexp.Regexp // every pattern
	User    []string         // any entry: a uid or SID, or a name that is unknown here and matches nothing
}

// Load reads and checks a file. With no path it returns the zero Config.
func Load(path string) (*Config, error) {
	if path == "" {
		return &Config{}, nil
	}
	text, _, err := textfile.Read(path, maxSize)
	if err != nil {
		return nil, err
	}
	c, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}
