package runner

import (
	"context"
	"maps"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/control/contain"
	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
)

func TestMain(m *testing.M) { stage.Main(m) }

func TestACancelledJobIsTornDown(t *testing.T) {
	cmd, await := stage.Under(t, stage.Role{Children: []stage.Role{{}}}, "run")
	for _, variable := range cmd.Env {
		if name, value, _ := strings.Cut(variable, "="); name != "" {
			t.Setenv(name, value)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	results := make(chan Result)
	go func() {
		result, err := Run(ctx, Options{Options: contain.Defaults(), Command: cmd.Args[1:], Stop: true, Config: &config.Config{}})
		if err != nil {
			t.Error(err)
		}
		results <- result
	}()
	actor := await()
	cancel()
	result := <-results
	killed := map[int]bool{}
	for _, m := range result.Report.Survivors {
		killed[m.PID] = m.Outcome == outcome.Killed
	}
	if want := map[int]bool{actor.PID: true, actor.Children[0].PID: true}; !maps.Equal(killed, want) || result.Exit.Code != 1 {
		t.Errorf("got %+v:\n%s", result, result.Report.Text("run"))
	}
}

func TestArgumentsKeepTheirQuotes(t *testing.T) {
	for line, want := range map[string]string{
		`x.exe run -- cmd /c "a"  b^&c`:           ` /c "a"  b^&c`,
		`"C:\x y.exe" run -- "C:\a b.exe" "" "c"`: ` "" "c"`,
		`x.exe run -- a -- a`:                     ` -- a`,
		`x.exe run --stop a  "b" b`:               `  "b" b`,
		`x.exe run -- a`:                          ``,
	} {
		args, err := windows.DecomposeCommandLine(line)
		stage.Must(t, err)
		if got := rawArguments(line, args[4:]); got != want {
			t.Errorf("%s gives %q, want %q", line, got, want)
		}
	}
}
