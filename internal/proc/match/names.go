package match

import (
	"slices"
	"strings"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/program"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// MayFitName reports whether a selector can pick a process with this name.
func MayFitName(traits *system.Traits, selector *config.Selector, name string) bool {
	unread := &Process{Name: name, Details: &fact.Details{}}
	byComm, _ := matchComm(traits, selector, unread)
	byProgram, _ := matchProgram(traits, selector, unread)
	return fact.All(byComm, byProgram) != fact.No
}

// mayBeRenamed reports whether a program named comm may have given itself this name. Programs add their
// role to their name, as in "tmux: server" and "node-MainThread", or take that of their main thread.
func mayBeRenamed(traits *system.Traits, comm, name string) bool {
	rest, hasPrefix := strings.CutPrefix(name, comm)
	return !traits.NameIsExecutable && (hasPrefix && strings.IndexAny(rest, " :-_/") == 0 || name == "MainThread")
}

// matchComm accepts the kernel's name, the script of an interpreter, and the name of a program that renamed itself.
func matchComm(traits *system.Traits, selector *config.Selector, p *Process) (fact.Answer, snapshot.Field) {
	if len(selector.Comm) == 0 || traits.OneOf(selector.Comm, p.Name) {
		return fact.Yes, 0
	}
	return fact.Any(runsScript(traits, selector, p), wasRenamed(traits, selector, p)), snapshot.FieldCommandLine
}

// wasRenamed goes by the first argument, so that "node" picks "node-MainThread" and not "node_exporter".
func wasRenamed(traits *system.Traits, selector *config.Selector, p *Process) fact.Answer {
	switch {
	case !slices.ContainsFunc(selector.Comm, func(comm string) bool { return mayBeRenamed(traits, comm, p.Name) }):
		return fact.No
	case !p.Known.Has(snapshot.FieldCommandLine):
		return fact.Unknown
	case len(p.Args) > 1 && traits.SameName(traits.Base(p.Args[1]), p.Name): // the kernel named it after its script
		return fact.No
	default:
		started := traits.Base(startedAs(p.Args))
		return fact.Of(slices.Contains(selector.Comm, started) && mayBeRenamed(traits, started, p.Name))
	}
}

// runsScript accepts an interpreter that runs a script of a wanted name. The kernel would have named it so,
// had the script been started directly. gunicorn, for one, changes from one way to the other when it upgrades.
func runsScript(traits *system.Traits, selector *config.Selector, p *Process) fact.Answer {
	if !traits.Unix || !program.MayHaveScript(p.Name) {
		return fact.No
	}
	return fact.If(p.programSettled(), p.ProgramRead && slices.Contains(selector.Comm, p.Program.Script))
}

func matchProgram(_ *system.Traits, selector *config.Selector, p *Process) (fact.Answer, snapshot.Field) {
	if len(selector.Program) == 0 {
		return fact.Yes, 0
	}
	settled := !program.MayHaveScript(p.Name) || p.programSettled()
	return fact.If(settled, slices.Contains(selector.Program, fact.Text(p.Program.Describe(p.Name)))), snapshot.FieldCommandLine
}

// programSettled reports whether the program was read, or another read would not help.
func (p *Process) programSettled() bool {
	return p.ProgramRead || p.Asked.Has(snapshot.FieldCommandLine) && !p.Pending.Has(snapshot.FieldCommandLine)
}

// startedAs returns the first argument. If the process has replaced its arguments with a title, such as
// "redis-server *:6379" or "nginx: master process", it returns the first word of that.
func startedAs(args []string) string {
	if len(args) == 0 {
		return ""
	}
	if word, _, isTitle := strings.Cut(args[0], " "); isTitle && (len(args) == 1 || strings.HasSuffix(word, ":")) {
		return strings.TrimSuffix(word, ":")
	}
	return args[0]
}

// matchExe accepts the executable or the first argument. process-exporter looks at the first argument,
// and it is all that an unprivileged reader may see of another user's process.
func matchExe(traits *system.Traits, selector *config.Selector, p *Process) (fact.Answer, snapshot.Field) {
	if len(selector.Exe) == 0 {
		return fact.Yes, 0
	}
	wanted := func(path string) bool {
		return slices.ContainsFunc(selector.Exe, func(exe string) bool { return traits.SamePath(exe, path) })
	}
	named := func(exe string) bool { return traits.SameName(traits.Base(exe), p.Name) }
	// Many programs can be links to one file. The kernel names a process after the link that started it.
	viaLink := func(exe string) bool { return named(exe) && selector.Links[exe] == p.Executable }
	sameName := slices.ContainsFunc(selector.Exe, named)

	switch {
	case traits.NameIsExecutable && !sameName:
		return fact.No, 0
	case !p.Asked.Has(snapshot.FieldExecutable):
		return fact.Unknown, snapshot.FieldExecutable
	case p.Known.Has(snapshot.FieldExecutable) && (wanted(p.Executable) || p.Executable != "" && slices.ContainsFunc(selector.Exe, viaLink)):
		return fact.Yes, 0
	case !p.Known.Has(snapshot.FieldCommandLine):
		return fact.Unknown, snapshot.FieldCommandLine
	case len(p.Args) > 0 && (wanted(p.Args[0]) || wanted(startedAs(p.Args))):
		return fact.Yes, 0
	case p.Pending.Has(snapshot.FieldExecutable), sameName && !p.Known.Has(snapshot.FieldExecutable):
		return fact.Unknown, snapshot.FieldExecutable // it may have been started through the PATH
	default:
		return fact.No, 0
	}
}
