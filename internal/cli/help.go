package cli

import (
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
)

// sharedFlagsOf lists the shared flags that a command uses. serve and census use them all.
var sharedFlagsOf = map[string]string{
	"probe":        "path.procfs census.timeout",
	"history":      "path.procfs census.timeout",
	"run":          "config.file path.procfs path.podlogs census.source census.timeout",
	"stop":         "path.procfs census.source census.timeout",
	"check-config": "config.file",
}

// commandHelp is the template of the help of one command.
const commandHelp = `{{with .Context.SelectedCommand -}}
usage: {{$.App.Name}} {{.FullCommand}} [<flags>]{{range .Args}} [<{{.Name}}>{{if .Value | IsCumulative}}...{{end}}]{{end}}

{{.Help | Wrap 0}}
{{- if .Args}}
Arguments:
{{.Args | ArgsToTwoColumns | FormatTwoColumns}}{{end}}
{{- if .Flags}}
Flags:
{{.Flags | FlagsToTwoColumns | FormatTwoColumns}}{{end}}
Flags that other commands have too:
{{$.App.Flags | FlagsToTwoColumns | FormatTwoColumns}}
{{- end}}`

// fitHelp makes the help of a command show its own flags first, and none that it ignores. The help of the program shows
// all commands with their flags.
func fitHelp(app *kingpin.Application, args []string) {
	app.UsageTemplate(kingpin.LongHelpTemplate)
	at := slices.IndexFunc(args, func(arg string) bool { return app.GetCommand(arg) != nil })
	if at < 0 || !slices.ContainsFunc(args, func(arg string) bool { return arg == "--help" || arg == "-h" || arg == "help" }) {
		return
	}
	app.UsageTemplate(commandHelp)
	used, limited := sharedFlagsOf[args[at]]
	for _, flag := range app.Model().Flags {
		if flag.Name == "version" || limited && flag.Name != "help" && !slices.Contains(strings.Fields(used), flag.Name) {
			app.GetFlag(flag.Name).Hidden()
		}
	}
}
