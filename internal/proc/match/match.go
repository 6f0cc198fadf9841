// Package match decides whether a selector picks a process. It reads nothing and keeps nothing: where
// it needs a detail, it names it.
package match

import (
	"cmp"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/program"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Process is what a selector looks at.
type Process struct {
	Name string
	// Parents has the names of its first parent and of its present one. A name that is not known is "".
	Parents [2]string
	// Program is that of an interpreter, if ProgramRead.
	Program     program.Program
	ProgramRead bool
	// Tree is the watched tree that owns it, or "".
	Tree string
	// Owners names its other owners, once the OwnerFields are read. If final is false, a look-up has failed.
	// Owners is nil where they cannot be known.
	Owners func() (names []string, final bool)
	*fact.Details
}

// key tests one key of a selector. With Unknown, it names the detail that it lacks.
type key func(*system.Traits, *config.Selector, *Process) (fact.Answer, snapshot.Field)

// keys are in order of cost, cheapest first. The first three need a read only for an interpreter, or for a
// process that renamed itself.
var keys = []key{matchParent, matchComm, matchProgram, matchUser, matchCgroup, matchOwner, matchExe, matchCmdline}

// Selector answers whether a selector picks a process. With Unknown, it names a detail to read before
// asking again. It names none if that detail was already asked for and could not be read.
func Selector(traits *system.Traits, selector *config.Selector, p *Process) (fact.Answer, snapshot.Field) {
	result := fact.Yes
	for _, key := range keys {
		answer, missing := key(traits, selector, p)
		switch {
		case answer == fact.No:
			return fact.No, 0
		case answer == fact.Unknown && !p.Asked.Has(missing):
			return fact.Unknown, missing
		}
		result = min(result, answer)
	}
	return result, 0
}

func matchParent(traits *system.Traits, selector *config.Selector, p *Process) (fact.Answer, snapshot.Field) {
	return fact.Of(len(selector.Parent) == 0 || traits.OneOf(selector.Parent, p.Parents[0]) || traits.OneOf(selector.Parent, p.Parents[1])), 0
}

func matchUser(_ *system.Traits, selector *config.Selector, p *Process) (fact.Answer, snapshot.Field) {
	if len(selector.User) > 0 && !p.Known.Has(snapshot.FieldUser) {
		return fact.Unknown, snapshot.FieldUser
	}
	return fact.Of(len(selector.User) == 0 || slices.Contains(selector.User, p.User)), 0
}

func matchCgroup(traits *system.Traits, selector *config.Selector, p *Process) (fact.Answer, snapshot.Field) {
	switch {
	case len(selector.Cgroup) == 0:
		return fact.Yes, 0
	case !traits.Systemd:
		return fact.No, 0
	case !p.Known.Has(snapshot.FieldCgroup):
		return fact.Unknown, snapshot.FieldCgroup
	default:
		return matchAll(selector.Cgroup, p.Cgroup), 0
	}
}

// OwnerFields returns the details that an owner is worked out from.
func OwnerFields(traits *system.Traits) snapshot.Field {
	if traits.Systemd {
		return snapshot.FieldCgroup | snapshot.FieldUser
	}
	return snapshot.FieldUser
}

func matchOwner(traits *system.Traits, selector *config.Selector, p *Process) (fact.Answer, snapshot.Field) {
	fields := OwnerFields(traits)
	switch {
	case len(selector.Owner) == 0 || slices.Contains(selector.Owner, p.Tree):
		return fact.Yes, 0
	case p.Owners == nil || !p.Asked.Has(fields) || p.Pending&fields != 0:
		return fact.Unknown, fields
	}
	names, final := p.Owners()
	found := slices.ContainsFunc(names, func(name string) bool { return slices.Contains(selector.Owner, fact.Text(name)) })
	return fact.If(found || final && cmp.Or(names...) != "", found), 0
}

func matchCmdline(_ *system.Traits, selector *config.Selector, p *Process) (fact.Answer, snapshot.Field) {
	switch {
	case len(selector.Cmdline) == 0:
		return fact.Yes, 0
	case !p.Known.Has(snapshot.FieldCommandLine):
		return fact.Unknown, snapshot.FieldCommandLine
	case p.CommandLineCut:
		return fact.Unknown, fact.WholeCommandLine
	default:
		return matchAll(selector.Cmdline, p.CommandLine), 0
	}
}

func matchAll(patterns []config.Pattern, text string) fact.Answer {
	for _, pattern := range patterns {
		if !pattern.Matches(text) {
			return fact.No
		}
	}
	return fact.Yes
}
