package e2e

import (
	"slices"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// workerPool is a test runner that exits without ending its three busy workers.
const workerPool = `import multiprocessing, os, time
for _ in range(3):
    multiprocessing.get_context("fork").Process(target=time.sleep, args=(900,)).start()
os._exit(0)
`

func TestRunFindsTheWorkersOfATestRunner(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		s.write("runner.py", workerPool)
		s.sh(`proctree_exporter run --grace=0s --format=json --output=report -- `+stage.Tool(s, "python3")+` runner.py`).exits(s, 4)
		stop := []string{"--identity"}
		for _, m := range decodeDoc[actDoc](s, s.read("report")).Survivors {
			expectText(s, m.Program, "python", "runner.py")
			stop = append(stop, m.Identity)
		}
		if ended := stopJSON(s, 0, stop...).Processes; len(ended) != 3 {
			s.Errorf("it ended %+v", ended)
		}
		s.expectOnly()
	})
}

func TestRunStopsAHeadlessBrowser(t *testing.T) {
	t.Parallel()
	inScene(t, func(s scene) {
		s.write("job", stage.Tool(s, "chromium", "chromium-browser", "google-chrome")+` --headless --no-sandbox --disable-gpu \
			--disable-dev-shm-usage --disable-background-networking --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' \
			--user-data-dir=profile --remote-debugging-port=0 about:blank >log 2>&1 &
			echo $! >browser
			until grep -qs 'DevTools listening' log; do kill -0 $! || exit; sleep 0.1; done`)
		result := s.sh(`HOME=$PWD proctree_exporter run --stop --grace=500ms --format=json --output=report -- sh job`)
		result.exits(s, 4)
		expectText(s, result.stderr, " × chrom", "ports: tcp 127.0.0.1:", "directory: "+s.dir)
		doc := decodeDoc[actDoc](s, s.read("report"))
		if len(doc.Survivors) < 3 || !slices.ContainsFunc(doc.Survivors, func(m memberDoc) bool { return m.PID == s.pid("browser") }) {
			s.Errorf("the survivors are %+v", doc.Survivors)
		}
		expectEnded(s, doc.Survivors)
		// The crash handlers are known daemons, which end by themselves after the browser.
		stage.Until(s, "nothing is left", func() bool { return len(s.others()) == 0 })
	})
}
