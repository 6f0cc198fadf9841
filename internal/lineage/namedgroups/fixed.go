package namedgroups

import (
	"errors"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/program"
)

// fixedNames lists the names of the items that can give only one name. An item with a list of programs has no fixed
// name unless its name is plain text, because a host may be meant to run only one program of the list.
func (g *Grouper) fixedNames() (names []string) {
	for i := range g.items {
		item := &g.items[i]
		if item.Ignore || item.AddsCapture || !g.mayMatchAName(item) {
			continue
		}
		var text cutText
		if err := item.Name.Execute(&text, fixedVariables{g, item}); err == nil {
			names = append(names, fact.Text(string(text)))
		}
	}
	return names
}

// mayMatchAName is false if every comm of an item is longer than the name of a process can be. Its group would stay at 0
// while the program runs.
func (g *Grouper) mayMatchAName(item *config.Group) bool {
	limit := g.traits.NameLimit
	return item.Comm == nil || slices.ContainsFunc(item.Comm, func(comm string) bool { return limit == 0 || len(comm) <= limit })
}

// fixedVariables has the variables whose value an item can decide. A template fails if it uses any other value.
type fixedVariables struct {
	grouper *Grouper
	item    *config.Group
}

var errNotFixed = errors.New("the value depends on the process")

// only returns the one entry of a list. On Windows an entry matches several spellings.
func (v fixedVariables) only(entries []string) (string, error) {
	if len(entries) != 1 || v.grouper.traits.WindowsPaths {
		return "", errNotFixed
	}
	return entries[0], nil
}

func (v fixedVariables) Comm() (string, error) {
	comm, err := v.only(v.item.Comm)
	return program.Name(comm), err
}

func (v fixedVariables) ExeFull() (string, error) {
	base, err := v.ExeBase()
	if err != nil || base == v.item.Exe[0] { // an entry with no directory matches in any directory
		return "", errNotFixed
	}
	return v.item.Exe[0], nil
}

func (v fixedVariables) ExeBase() (string, error) {
	exe, err := v.only(v.item.Exe)
	if err != nil || program.Command(exe, "") != exe { // it may be a title, which is no part of a name
		return "", errNotFixed
	}
	return v.grouper.traits.Base(exe), nil
}

func (v fixedVariables) Matches() (map[string]string, error) {
	captures := map[string]string{}
	for _, pattern := range v.item.Cmdline {
		text, ok := pattern.Literal()
		if !ok {
			return nil, errNotFixed
		}
		pattern.Capture(text, captures)
	}
	return captures, nil
}
