package lineage

import (
	"slices"
	"strings"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// answer is whether a selector matches. "Could not tell" is an answer of its own.
type answer uint8

const (
	no answer = iota
	maybe
	yes
)

// match tries the keys from the cheapest to the dearest. With maybe, it names the detail that would
// take it further, unless that was already asked for and could not be read.
func (s System) match(selector *config.Selector, name string, f *facts) (answer, snapshot.Field) {
	if len(selector.Comm) > 0 && !slices.ContainsFunc(selector.Comm, func(comm string) bool { return s.sameName(comm, name) }) {
		return no, 0
	}
	result := yes
	for _, key := range []func(System, *config.Selector, string, *facts) (answer, snapshot.Field){matchUser, matchExe, matchCmdline} {
		a, missing := key(s, selector, name, f)
		switch {
		case a == no || a == maybe && f.Gone:
			return no, 0
		case a == maybe && !f.asked.Has(missing):
			return maybe, missing
		}
		result = min(result, a)
	}
	return result, 0
}

func answerOf(matched bool) answer {
	if matched {
		return yes
	}
	return no
}

func matchUser(_ System, selector *config.Selector, _ string, f *facts) (answer, snapshot.Field) {
	if len(selector.User) > 0 && !f.Known.Has(snapshot.FieldUser) {
		return maybe, snapshot.FieldUser
	}
	return answerOf(len(selector.User) == 0 || slices.Contains(selector.User, f.User)), 0
}

// matchExe accepts the program that runs, or the first argument, which is what process-exporter
// looks at, and all that an unprivileged reader may see of another user's process.
func matchExe(s System, selector *config.Selector, name string, f *facts) (answer, snapshot.Field) {
	names := func(path string) bool {
		return slices.ContainsFunc(selector.Exe, func(exe string) bool { return s.samePath(exe, path) })
	}
	namesake := slices.ContainsFunc(selector.Exe, func(exe string) bool { return s.sameName(s.base(exe), name) })
	switch {
	case len(selector.Exe) == 0:
		return yes, 0
	case s == Windows && !namesake:
		return no, 0 // there the name is that of the file
	case !f.asked.Has(snapshot.FieldExecutable):
		return maybe, snapshot.FieldExecutable
	case f.Known.Has(snapshot.FieldExecutable) && names(f.Executable):
		return yes, 0
	case !f.Known.Has(snapshot.FieldCommandLine):
		return maybe, snapshot.FieldCommandLine
	case len(f.Args) > 0 && names(f.Args[0]):
		return yes, 0
	case namesake && !f.Known.Has(snapshot.FieldExecutable):
		return maybe, snapshot.FieldExecutable // it may have been started through the PATH
	default:
		return no, 0
	}
}

func matchCmdline(_ System, selector *config.Selector, _ string, f *facts) (answer, snapshot.Field) {
	if len(selector.Cmdline) > 0 && !f.Known.Has(snapshot.FieldCommandLine) {
		return maybe, snapshot.FieldCommandLine
	}
	for _, pattern := range selector.Cmdline {
		if !pattern.MatchString(f.CommandLine) {
			return no, 0
		}
	}
	return yes, 0
}

// sameName compares a name from the config with the kernel's, which may be cut short.
func (s System) sameName(want, name string) bool {
	switch s {
	case Windows:
		return strings.EqualFold(want, name) || len(name) == len(want)+4 && strings.EqualFold(want+".exe", name)
	case MacOS:
		return want == name || len(name) == 16 && strings.HasPrefix(want, name)
	default:
		return want == name || len(name) == 15 && strings.HasPrefix(want, name)
	}
}

// samePath compares whole paths, or only the file name if want has no directory.
func (s System) samePath(want, path string) bool {
	if s.base(want) == want {
		path = s.base(path)
	}
	if s == Windows {
		return s.sameName(strings.ReplaceAll(want, "/", `\`), strings.ReplaceAll(path, "/", `\`))
	}
	return want == path
}

func (s System) base(path string) string {
	if s == Windows {
		return path[strings.LastIndexAny(path, `/\`)+1:]
	}
	return path[strings.LastIndexByte(path, '/')+1:]
}

// resolve calls try for each row until it needs no more details, and reads those in batches between
// the rounds. So a command line is read only where the cheaper keys have left the question open.
func (p *pass) resolve(rows []int, try func(row int) (missing snapshot.Field)) {
	for len(rows) > 0 {
		batches := map[snapshot.Field][]int{}
		var open []int
		for _, row := range rows {
			if missing := try(row); missing != 0 {
				batches[missing] = append(batches[missing], row)
				open = append(open, row)
			}
		}
		for want, batch := range batches {
			p.fetch(batch, want)
		}
		rows = open
	}
}
