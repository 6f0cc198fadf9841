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
	Comm    yaml.Node `yaml:"comm"`
	Exe     yaml.Node `yaml:"exe"`
	Cmdline yaml.Node `yaml:"cmdline"`
	User    yaml.Node `yaml:"user"`
}

// outline is the same file again, for the line on which each entry starts.
type outline struct {
	Trees   []yaml.Node `yaml:"trees"`
	Orphans struct {
		Ignore []yaml.Node `yaml:"ignore"`
	} `yaml:"orphans"`
}

// scalars returns the entries of a key, which are none only if the key is absent. One scalar is a
// list of one.
func scalars(n *yaml.Node) ([]*yaml.Node, error) {
	if n.IsZero() {
		return nil, nil
	}
	items := []*yaml.Node{cmp.Or(n.Alias, n)}
	if items[0].Kind == yaml.SequenceNode {
		items = slices.Clone(items[0].Content)
	}
	if len(items) == 0 || items[0].ShortTag() == "!!null" {
		return nil, lineError(n.Line, errors.New("an empty list matches nothing; remove the key or fill it"))
	}
	for i, item := range items {
		if items[i] = cmp.Or(item.Alias, item); items[i].Kind != yaml.ScalarNode || items[i].Value == "" {
			return nil, lineError(item.Line, errors.New("expected text; put it in quotes if it holds a colon or a bracket"))
		}
	}
	return items, nil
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

// invisible finds the causes of a syntax error that an editor does not show.
var invisible = regexp.MustCompile(`(?m)^ *\t|^[^#\n]*\x{a0}`)

func decode(text []byte, doc *document, lines *outline) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(doc)
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		message := unknownKey.ReplaceAllString(typeErr.Errors[0], `unknown key "$1"`)
		return errors.New(wrongType.ReplaceAllString(message, "the $1$2 is the wrong kind of value here"))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		if at := invisible.FindIndex(text); at != nil {
			return fmt.Errorf("%w; line %d has a tab or a no-break space where YAML needs a plain one", err, 1+bytes.Count(text[:at[0]], []byte("\n")))
		}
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
	case strings.HasPrefix(t.Cgroup, "/sys/fs/cgroup/"):
		return fmt.Errorf("tree %q must give its cgroup without /sys/fs/cgroup, as /proc/PID/cgroup does", t.Name)
	default:
		return nil
	}
}

func (c *Config) selector(e *selectorEntry, line int) (*Selector, error) {
	var keys [4][]*yaml.Node
	for i, n := range []*yaml.Node{&e.Comm, &e.Exe, &e.Cmdline, &e.User} {
		var err error
		if keys[i], err = scalars(n); err != nil {
			return nil, err
		}
	}
	comm, exe, cmdline, users := keys[0], keys[1], keys[2], keys[3]
	if len(comm)+len(exe)+len(cmdline)+len(users) == 0 {
		return nil, lineError(line, errors.New("a selector needs a comm, exe, cmdline or user"))
	}

	s := &Selector{}
	for _, n := range comm {
		if s.Comm = append(s.Comm, n.Value); strings.HasPrefix(n.Value, "/") || strings.ContainsAny(n.Value, `\,*`) {
			c.warn(n.Line, "comm %q is taken as one plain name; a path goes in exe, and several names in [a, b]", n.Value)
		}
	}
	for _, n := range exe {
		s.Exe = append(s.Exe, n.Value)
	}
	for _, n := range cmdline {
		pattern, err := regexp.Compile(n.Value)
		if err != nil {
			return nil, lineError(n.Line, fmt.Errorf("bad cmdline pattern: %w", err))
		}
		s.Cmdline = append(s.Cmdline, pattern)
	}
	for _, n := range users {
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
