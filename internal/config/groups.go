package config

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"text/template"

	"go.yaml.in/yaml/v3"
)

// Group is an item of process_names, with the same meaning as in process-exporter. A nil list sets no condition.
type Group struct {
	Name    *template.Template
	Comm    []string  // any entry
	Exe     []string  // any entry, against the first argument
	Cmdline []Pattern // every pattern
	// Ignore leaves the processes that match out of every group.
	Ignore bool
	// AddsCapture says that the item matches only if its one pattern captures some text, which is added to the name.
	AddsCapture bool
}

type groupEntry struct {
	Name    yaml.Node `yaml:"name"`
	Comm    yaml.Node `yaml:"comm"`
	Exe     yaml.Node `yaml:"exe"`
	Cmdline yaml.Node `yaml:"cmdline"`
	Ignore  bool      `yaml:"ignore"`
}

// SameGroups reports whether two lists have the same items in the same order.
func SameGroups(a, b []Group) bool {
	text := func(g Group) string {
		return fmt.Sprintf("%q %#v %#v %q %v", g.Name.Root, g.Comm, g.Exe, g.Cmdline, g.Ignore)
	}
	return slices.EqualFunc(a, b, func(a, b Group) bool { return text(a) == text(b) })
}

// GroupOfName returns an item that names a group after the processes of one name. If there is a pattern, the
// group's name also has a colon and the first text that the pattern captures.
func GroupOfName(comm, pattern string) (Group, error) {
	g, name := Group{Comm: []string{comm}, AddsCapture: pattern != ""}, comm
	if g.AddsCapture {
		compiled, err := compile(pattern, new(int))
		if err != nil {
			return g, err
		}
		g.Cmdline, name = []Pattern{compiled}, comm+":"
	}
	var err error
	g.Name, err = template.New("name").Parse(fmt.Sprintf("{{%q}}", name))
	return g, err
}

func (c *parser) group(item *yaml.Node) (g Group, err error) {
	var e groupEntry
	item = cmp.Or(item.Alias, item)
	if item.Kind != yaml.MappingNode {
		return g, lineError(item.Line, errors.New("an item of process_names needs a comm, exe or cmdline"))
	}
	if err := item.Decode(&e); err != nil {
		return g, plainWords(err)
	}
	for _, key := range otherKeys(item, "name", "comm", "exe", "cmdline", "ignore") {
		c.warn(key.Line, "unknown key %q is ignored", key.Value)
	}

	comm, commErr := groupTexts(&e.Comm)
	exe, exeErr := groupTexts(&e.Exe)
	patterns, cmdlineErr := groupTexts(&e.Cmdline)
	if err := cmp.Or(commErr, exeErr, cmdlineErr); err != nil {
		return g, err
	}
	if comm == nil && exe == nil && patterns == nil {
		return g, lineError(item.Line, errors.New("an item of process_names needs a comm, exe or cmdline"))
	}
	for _, pattern := range patterns {
		if err := c.patterns("cmdline", &g.Cmdline)(pattern, e.Cmdline.Line); err != nil {
			return g, err
		}
	}
	for _, name := range comm {
		if runtime.GOOS == "linux" && len(name) > 15 {
			c.warn(e.Comm.Line, "comm %q matches only a kernel thread, as Linux keeps 15 bytes of other names", name)
		}
	}
	g.Comm, g.Exe, g.Ignore = comm, exe, e.Ignore
	g.Name, err = groupName(cmp.Or(e.Name.Alias, &e.Name))
	return g, err
}

// groupTexts returns nil for a key that is absent, and an empty list for [].
func groupTexts(key *yaml.Node) ([]string, error) {
	key = cmp.Or(key.Alias, key)
	if key.IsZero() || key.ShortTag() == "!!null" {
		return nil, nil
	}
	items := []*yaml.Node{key}
	if key.Kind == yaml.SequenceNode {
		items = key.Content
	}
	texts := []string{}
	for _, item := range items {
		item = cmp.Or(item.Alias, item)
		if item.Kind != yaml.ScalarNode {
			return nil, lineError(item.Line, errNotText)
		}
		texts = append(texts, chomp(item.Value))
	}
	return texts, nil
}

func groupName(n *yaml.Node) (*template.Template, error) {
	text := "{{.ExeBase}}"
	switch {
	case n.IsZero() || n.ShortTag() == "!!null":
	case n.Kind != yaml.ScalarNode:
		return nil, lineError(n.Line, errNotText)
	default:
		text = cmp.Or(n.Value, text)
	}
	name, err := template.New("name").Parse(text)
	if err != nil {
		return nil, lineError(n.Line, fmt.Errorf("bad name: %w", err))
	}
	return name, nil
}
