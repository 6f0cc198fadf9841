//go:build windows

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestWindowsRunPassesStreamsAndArgumentsToABatchFile(t *testing.T) {
	script := stage.File(t, "my job.cmd", "@echo off\r\nset /p line=\r\necho [%line%] [%1] [%2]\r\necho oops>&2\r\nexit /b 300\r\n")
	cmd := exec.Command(stage.Exporter(t), "run", "--", strings.TrimSuffix(script, filepath.Ext(script)), "a b", "--help")
	cmd.Stdin = strings.NewReader("in\r\n")
	if got, want := cliResultOf(t, cmd), (cliResult{"[in] [\"a b\"] [--help]\r\n", "oops\r\n", 300}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWindowsRunKeepsTheArgumentsOfABatchFileAsText(t *testing.T) {
	script := stage.File(t, "a&b.cmd", "@echo off\r\necho [%1] [%2]\r\n")
	t.Chdir(filepath.Dir(script)) // where a redirection would write
	arrivals := map[string]string{
		`x&echo`: `"x&echo"`, `x|echo`: `"x|echo"`, `x>y`: `"x>y"`, `x<y`: `"x<y"`, `x^y`: `"x^y"`, `(x)`: `"(x)"`, `!OS!`: `"!OS!"`,
		`x" & echo "y`: `"x"" & echo ""y"`, `x"&echo`: `"x""&echo"`, `x\"&echo`: `"x\\""&echo"`, `x&y\`: `"x&y\\"`,
		`x\`: `x\`, `x y\`: `"x y\\"`, `{"x":1}`: `{\"x\":1}`, ``: `""`,
	}
	// Wine's cmd.exe expands the arguments again inside the batch file.
	if !stage.UnderWine() {
		arrivals[`%OS%`], arrivals[`100%`] = `"%OS%"`, `"100%"`
	}
	expect := func(script, arg, arrival string) {
		t.Helper()
		if got, want := cli(t, "run", "--", script, arg, "last"), (cliResult{stdout: "[" + arrival + "] [last]\r\n"}); got != want {
			t.Errorf("%q with %q: got %+v, want %+v", script, arg, got, want)
		}
	}
	for arg, arrival := range arrivals {
		expect(script, arg, arrival)
	}
	for _, ending := range []string{".", " ", ". ."} {
		expect(script+ending, "x&echo", `"x&echo"`)
	}
	for _, arg := range []string{"x\necho", "x\recho"} {
		cli(t, "run", "--", script, arg).refuses(t, 126, "line break")
	}
}

func TestWindowsRunTakesNoConsoleForALeakOrForWorkOfADaemon(t *testing.T) {
	role := stage.Role{Exit: true, Children: []stage.Role{
		{Name: "daemon", Console: true},
		{Exit: true, Children: []stage.Role{{Name: "leak", Console: true}}},
	}}
	config := stage.File(t, "config.yml", "orphans: {ignore: [{comm: [daemon]}]}")
	report := filepath.Join(t.TempDir(), "report.json")
	cmd, await := stage.Under(t, role, stage.Exporter(t), "run", "--stop", "--grace=0s", "--format=json", "--output="+report, "--config.file="+config, "--")
	// There is no pipe, because Wine would keep it open for as long as the daemon has its console.
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 4 {
		t.Errorf("run has ended with %v", err)
	}
	actor := await()
	text, err := os.ReadFile(report)
	stage.Must(t, err)
	doc := decodeDoc[actDoc](t, string(text))
	expectOutcomes(t, doc.Ignored, each("ignored", actor.Children[0].PID))
	// The console of a process that is ended is under that process, and may be ended with it.
	survivors := slices.DeleteFunc(doc.Survivors, func(m memberDoc) bool { return strings.EqualFold(m.Program, "conhost.exe") })
	expectOutcomes(t, survivors, each("killed", actor.Children[1].Children[0].PID))
}

func TestWindowsStopClosesAWindowAndFindsWhatThatStarts(t *testing.T) {
	// Only the job can tie the last process to the tree, unless a census happens to see the one between.
	root := stage.Start(t, stage.Role{OnClose: []stage.Role{{Exit: true, Children: []stage.Role{{Name: "lastword"}}}}})
	doc := stopJSON(t, 0, "--identity="+identityOf(t, root.PID), "--grace=1h")
	if doc.Processes[0].Outcome != "ended" || !slices.ContainsFunc(doc.Processes, func(m memberDoc) bool { return m.Program == "lastword.exe" }) {
		t.Errorf("got %+v", doc)
	}
	expectEnded(t, doc.Processes)
}
