package leaktest

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/tree"
)

func TestMain(m *testing.M) { stage.Main(m) }

func TestWhatCountsAsALeak(t *testing.T) {
	stage.InNamespace(t, func(t *testing.T) {
		run := func(script string) { stage.Must(t, exec.Command(stage.Tool(t, "bash"), "-c", script).Run()) }
		stage.Must(t, exec.Command("sh", "-c", "while :; do sleep 0.2; done").Start())
		c, err := begin([]Option{Ignore("tail")})
		stage.Must(t, err)
		_, err = tree.Start(exec.Command("tail", "-f", "/dev/null"), tree.Options{})
		stage.Must(t, err)
		run(`setsid env -i sleep 801 & ulimit -x 5; setsid sleep 802 & tail -f /dev/null &`)
		if err = c.end(); err == nil {
			t.Fatal("no leak was found")
		}
		if text := err.Error(); strings.Count(text, "(ended)") != 2 || strings.Count(text, "\n") != 2 || !strings.Contains(text, "sleep 801") || !strings.Contains(text, "sleep 802") {
			t.Errorf("the error is: %s", text)
		}
		stage.Must(t, c.end())
	})
}
