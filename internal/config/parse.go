package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/user"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// document is the file as written. Its values stay nodes, so that errors can name their line.
type document struct {
	Trees   []*treeEntry `yaml:"trees"`
	Orphans struct {
		DefaultIgnores *bool            `yaml:"default_ignores"`
		Ignore         []*selectorEntry `yaml:"ignore"`
	} `yaml:"orphans"`
}

type treeEntry struct {
	Name    string         `yaml:"name"`
	Root    *selectorEntry `yaml:"root"`
	Pidfile string         `yaml:"pidfile"`
	Cgroup  string         `yaml:"cgroup"`
	Job     string         `yaml:"job"`
	Confirm yaml.Node      `yaml:"confirm"`
}

type selectorEntry struct {
	Comm    values `yaml:"comm"`
	Exe     values `yaml:"exe"`
	Cmdline values `yaml:"cmdline"`
	User    values `yaml:"user"`
}

// outline is the same file again, for the line on which each entry starts.
type outline struct {
	Trees   []yaml.Node `yaml:"trees"`
	Orphans struct {
		Ignore []yaml.Node `yaml:"ignore"`
	} `yaml:"orphans"`
}

// values is a list of scalars. One scalar is a list of one.
type values []*yaml.Node

func (v *values) UnmarshalYAML(n *yaml.Node) error {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	if len(items) == 0 {
		return lineError(n.Line, errors.New("an empty list matches nothing"))
	}
	for _, item := range items {
		if item = cmp.Or(item.Alias, item); item.Kind != yaml.ScalarNode || item.Value == "" {
			return lineError(item.Line, errors.New("expected text; put it in quotes if it holds a colon or a bracket"))
		}
		*v = append(*v, item)
	}
	return nil
}

func (v values) text() []string {
	var out []string
	for _, n := range v {
		out = append(out, n.Value)
	}
	return out
}

func lineError(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

// Parse checks the text of a configuration.
func Parse(text []byte) (*Config, error) {
	var doc document
	var lines outline
	if err := decode(text, &doc, &lines); err != nil {
		return nil, err
	}
	c := &Config{NoDefaultIgnores: doc.Orphans.DefaultIgnores != nil && !*doc.Orphans.DefaultIgnores}
	firstUse := map[string]int{}
	for i, entry := range doc.Trees {
		line := lines.Trees[i].Line
		tree, err := c.tree(cmp.Or(entry, &treeEntry{}), line)
		if err != nil {
			return nil, err
		}
		if first, taken := firstUse[tree.Name]; taken {
			return nil, lineError(line, fmt.Errorf("tree name %q is already used on line %d", tree.Name, first))
		}
		firstUse[tree.Name] = line
		c.Trees = append(c.Trees, tree)
	}
	for i, entry := range doc.Orphans.Ignore {
		selector, err := c.selector(cmp.Or(entry, &selectorEntry{}), lines.Orphans.Ignore[i].Line)
		if err != nil {
			return nil, err
		}
		c.Ignore = append(c.Ignore, *selector)
	}
	return c, nil
}

// The YAML library words its errors for those who know the Go types.
var (
	unknownKey = regexp.MustCompile(`field (.*) not found in type .*`)
	wrongType  = regexp.MustCompile(`cannot unmarshal !!(\w+)( .*)? into .*`)
)

func decode(text []byte, doc *document, lines *outline) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(doc)
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		message := unknownKey.ReplaceAllString(typeErr.Errors[0], `unknown key "$1"`)
		return errors.New(wrongType.ReplaceAllString(message, "the $1$2 is the wrong kind of value here"))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var second yaml.Node
	if err := decoder.Decode(&second); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(second.Content) > 0 && second.Content[0].Tag != "!!null" {
		return lineError(second.Line, errors.New("a second YAML document would be ignored; remove the ---"))
	}
	return yaml.Unmarshal(text, lines)
}

func (c *Config) tree(e *treeEntry, line int) (Tree, error) {
	t := Tree{Name: e.Name, Pidfile: e.Pidfile, Cgroup: e.Cgroup, Job: e.Job, Confirm: DefaultConfirm}
	var err error
	if e.Root != nil {
		if t.Root, err = c.selector(e.Root, line); err != nil {
			return t, err
		}
	}
	if !e.Confirm.IsZero() {
		value := cmp.Or(e.Confirm.Alias, &e.Confirm).Value
		if t.Confirm, err = time.ParseDuration(value); err != nil || t.Confirm < 0 {
			return t, lineError(e.Confirm.Line, fmt.Errorf("confirm %q is not a duration such as 900ms or 2s", value))
		}
	}
	if err := t.check(); err != nil {
		return t, lineError(line, err)
	}
	if t.Cgroup != "" {
		t.Cgroup = path.Clean("/" + t.Cgroup)
	}
	if t.Cgroup != "" && runtime.GOOS != "linux" || t.Job != "" && runtime.GOOS != "windows" {
		c.warn(line, "tree %q names a kind of group that this system does not have", t.Name)
	}
	return t, nil
}

func (t *Tree) check() error {
	switch {
	case strings.TrimSpace(t.Name) == "":
		return errors.New("a tree needs a name")
	case strings.ToValidUTF8(t.Name, "") != t.Name:
		return fmt.Errorf("tree name %q is not valid UTF-8", t.Name)
	case !t.HasRoot() && !t.HasGroup():
		return fmt.Errorf("tree %q needs a root, pidfile, cgroup or job", t.Name)
	case t.Root != nil && t.Pidfile != "":
		return fmt.Errorf("tree %q has both a root and a pidfile; keep one", t.Name)
	case t.Cgroup != "" && t.Job != "":
		return fmt.Errorf("tree %q has both a cgroup and a job; keep one", t.Name)
	case slices.Contains(strings.Split(t.Cgroup, "/"), ".."):
		return fmt.Errorf("tree %q has .. in its cgroup", t.Name)
	default:
		return nil
	}
}

func (c *Config) selector(e *selectorEntry, line int) (*Selector, error) {
	if len(e.Comm)+len(e.Exe)+len(e.Cmdline)+len(e.User) == 0 {
		return nil, lineError(line, errors.New("a selector needs a comm, exe, cmdline or user"))
	}
	s := &Selector{Comm: e.Comm.text(), Exe: e.Exe.text()}
	for _, n := range e.Cmdline {
		pattern, err := regexp.Compile(n.Value)
		if err != nil {
			return nil, lineError(n.Line, fmt.Errorf("bad cmdline pattern: %w", err))
		}
		s.Cmdline = append(s.Cmdline, pattern)
	}
	for _, n := range e.User {
		s.User = append(s.User, c.userID(n))
	}
	return s, nil
}

var numericUser = regexp.MustCompile(`^(\d+|S-1(-\d+)+)$`)

// userID only warns of an unknown name: one file may serve a fleet in which not every host has the user.
func (c *Config) userID(n *yaml.Node) string {
	if numericUser.MatchString(n.Value) {
		return n.Value
	}
	u, err := user.Lookup(n.Value)
	if err != nil {
		c.warn(n.Line, "user %q is not known on this host and matches nothing; a numeric id always works", n.Value)
		return n.Value
	}
	return u.Uid
}

func (c *Config) warn(line int, format, name string) {
	c.Warnings = append(c.Warnings, lineError(line, fmt.Errorf(format, name)).Error())
}
