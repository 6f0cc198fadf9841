package cli

// This file reads a command line that was written for process-exporter, which is called the peer here.

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/namedgroups"
)

// peerFlags has the flags that only the peer has, and the flag of serve that each one sets. The peer's rechecks set
// none, because a process is always tried again.
var peerFlags = map[string]struct {
	sets     string
	isSwitch bool
}{
	"config.path":             {"config.file", false},
	"procfs":                  {"path.procfs", false},
	"procnames":               {"procnames", false},
	"namemapping":             {"namemapping", false},
	"once-to-stdout-delay":    {"once-to-stdout-delay", false},
	"recheck-with-time-limit": {"", false},
	"recheck":                 {"", true},
	"children":                {"groups.children", true},
	"threads":                 {"groups.threads", true},
	"gather-smaps":            {"groups.smaps", true},
	"remove-empty-groups":     {"groups.remove-empty", true},
	"debug":                   {"debug", true},
	"man":                     {"help", true},
}

// peerDefaults are the peer's defaults that differ from those of serve. It has wait channels even with -threads=false.
var peerDefaults = map[string]string{"web.listen-address": ":9256", "groups.threads": "true", "groups.smaps": "true", "wait-channels": "true"}

// sharedFlags are the flags that both programs have.
var sharedFlags = []string{"web.listen-address", "web.telemetry-path", "web.config.file", "version", "help"}

// isPeers reports whether the arguments of serve have one of the peer's own flags, or a shared flag with one dash.
func isPeers(app *kingpin.Application, args []string) bool {
	for _, arg := range args {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		_, isOwn := peerFlags[name]
		switch {
		case arg == "--" || arg != "serve" && app.GetCommand(arg) != nil:
			return false
		case strings.HasPrefix(arg, "-") && isOwn, strings.HasPrefix(arg, "-"+name) && slices.Contains(sharedFlags, name):
			return true
		}
	}
	return false
}

// translate parses the arguments as the peer does, with Go's flag package. Our own flags may be among them.
func translate(app *kingpin.Application, args []string, stderr io.Writer) ([]string, error) {
	values, set := maps.Clone(peerDefaults), flag.NewFlagSet(program, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	define := func(name, sets string, isSwitch bool) {
		if !isSwitch {
			set.Func(name, "", func(value string) error { values[sets] = value; return nil })
			return
		}
		set.BoolFunc("no-"+name, "", func(string) error { return set.Set(name, "false") })
		set.BoolFunc(name, "", func(value string) error {
			on, err := strconv.ParseBool(value)
			values[sets] = strconv.FormatBool(on)
			return err
		})
	}
	for name, f := range peerFlags {
		define(name, f.sets, f.isSwitch)
	}
	define("h", "help", true)
	for _, f := range slices.Concat(app.Model().Flags, app.GetCommand("serve").Model().Flags) {
		if set.Lookup(f.Name) == nil {
			define(f.Name, f.Name, f.IsBoolFlag())
		}
	}
	if args[0] == "serve" {
		args = args[1:]
	}
	if err := set.Parse(args); err != nil {
		return nil, err
	}
	if set.NArg() > 0 {
		_, _ = fmt.Fprintf(stderr, "%s: warning: as in process-exporter, %q and the arguments after it are ignored\n", program, set.Arg(0))
	}
	if values["config.file"] != "" && values["procnames"]+values["namemapping"] != "" {
		return nil, errors.New("a config file cannot be used with -procnames or -namemapping")
	}
	if values["debug"] == "true" {
		values["log.level"] = "debug"
	}
	maps.DeleteFunc(values, func(name, value string) bool { // kingpin acts on --no-help as it does on --help
		return name == "" || name == "debug" || (name == "help" || name == "version") && value == "false"
	})

	translated := []string{"serve"}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		translated = append(translated, "--"+name+"="+values[name])
	}
	return translated, nil
}

// peerOptions holds the peer's flags for which serve has no flag of its own.
type peerOptions struct {
	names, mappings []config.Group
	// printAfter is not 0 if serve is to print one scrape and exit.
	printAfter time.Duration
}

func (p *peerOptions) addFlags(serve *kingpin.CmdClause, groups *namedgroups.Options) {
	serve.Flag("wait-channels", "").Hidden().BoolVar(&groups.WaitChannels)
	bind(serve.Flag("procnames", "").Hidden(), &p.names, parseProcNames)
	bind(serve.Flag("namemapping", "").Hidden(), &p.mappings, parseNameMapping)
	bind(serve.Flag("once-to-stdout-delay", "").Hidden(), &p.printAfter, time.ParseDuration)
}

// groups returns one item for each name. As in the peer, the last mapping of a name replaces its other items.
func (p *peerOptions) groups() (items []config.Group) {
	for _, item := range slices.Concat(p.names, p.mappings) {
		items = slices.DeleteFunc(items, func(earlier config.Group) bool { return earlier.Comm[0] == item.Comm[0] })
		items = append(items, item)
	}
	return items
}

func parseProcNames(list string) (items []config.Group, err error) {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		item, err := config.GroupOfName(name, "")
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func parseNameMapping(list string) (items []config.Group, err error) {
	if list == "" {
		return nil, nil
	}
	for pair := range slices.Chunk(strings.Split(list, ","), 2) {
		if len(pair) < 2 || slices.Contains(pair, "") {
			return nil, errors.New("must be pairs of a name and a pattern, with commas between them")
		}
		item, err := config.GroupOfName(pair[0], pair[1])
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
