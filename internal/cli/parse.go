package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kingpin/v2"
)

// parse is app.Parse for our own command line, or for that of process-exporter.
func parse(app *kingpin.Application, args []string, stderr io.Writer) (command string, err error) {
	if isPeers(app, args) {
		if args, err = translate(app, args, stderr); err != nil {
			return "", err
		}
	}
	model := app.Model()
	flags := model.Flags
	for _, cmd := range model.Commands {
		flags = append(flags, cmd.Flags...)
	}
	if command, err = app.Parse(spellSwitches(flags, args)); err != nil {
		return "", cmp.Or(findMisspelling(flags, args), err)
	}
	return command, nil
}

// spellSwitches rewrites --switch=true and --switch=false, which kingpin refuses, as --switch and --no-switch.
func spellSwitches(flags []*kingpin.FlagModel, args []string) []string {
	spelled := slices.Clone(args)
	for i, arg := range args {
		if arg == "--" {
			break
		}
		name, value, _ := strings.Cut(arg, "=")
		on, err := strconv.ParseBool(value)
		if err == nil && slices.ContainsFunc(flags, func(f *kingpin.FlagModel) bool { return "--"+f.Name == name && f.IsBoolFlag() }) {
			spelled[i] = map[bool]string{true: "--", false: "--no-"}[on] + name[2:]
		}
	}
	return spelled
}

// findMisspelling returns advice on a flag that has only one dash, or that has its name from process-exporter.
func findMisspelling(flags []*kingpin.FlagModel, args []string) error {
	for _, arg := range args {
		typed, _, _ := strings.Cut(arg, "=")
		name := strings.TrimLeft(typed, "-")
		meant := cmp.Or(peerFlags[name].sets, name)
		exists := slices.ContainsFunc(flags, func(f *kingpin.FlagModel) bool { return f.Name == meant && !f.Hidden })
		if exists && strings.HasPrefix(typed, "-") && typed != "--"+meant {
			return fmt.Errorf("write %s as --%s", typed, meant)
		}
	}
	return nil
}
