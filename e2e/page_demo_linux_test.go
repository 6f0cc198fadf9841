package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestDemoPrintsAddressesThatWork(t *testing.T) {
	t.Parallel()
	stage.Tool(t, "prometheus")
	stage.InNetwork(t, func(t *testing.T) { // where no other test can take the ports that the demo chose
		demo := exec.Command("../scripts/demo")
		demo.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
		output, err := demo.StdoutPipe()
		stage.Must(t, err)
		demo.Stderr = demo.Stdout
		stage.Must(t, demo.Start())
		t.Cleanup(func() {
			_ = demo.Process.Signal(os.Interrupt)
			_ = demo.Wait()
		})

		// Each is tried at once, as a user may click it at once. The fourth is the link of the first alert.
		var urls []string
		address := regexp.MustCompile(`http://\S+`)
		for lines := bufio.NewScanner(output); len(urls) < 4 && lines.Scan(); {
			t.Log(lines.Text())
			if url := address.FindString(lines.Text()); url != "" {
				urls = append(urls, url)
				expectAnswers(t, url)
			}
		}
		if len(urls) < 4 {
			t.Fatalf("the demo printed only %q", urls)
		}

		b := openBrowser(t)
		b.open(urls[0])
		expectText(t, b.text("main"), "demo-worker", "demo-careless", "demo-crasher")
		ended, err := exec.Command("sh", "-c", b.eval(`$("#orphans .command code").textContent`)).CombinedOutput()
		stage.Must(t, err)
		expectText(t, string(ended), "demo-worker", "proven gone")
	})
}
