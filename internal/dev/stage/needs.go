package stage

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Skip skips a test that this machine cannot run. why is "needs THING", or "needs THING: details".
//
// Where PROCTREE_NO_SKIP is set, as under CI, the test fails instead. A machine that is known to lack
// some things lists them in PROCTREE_MAY_LACK, with commas between them: "Linux 6.15,FUSE".
func Skip(t testing.TB, why string) {
	t.Helper()
	if !maySkip(why) {
		t.Fatalf("may not skip: %s", why)
	}
	t.Skip(why)
}

func maySkip(why string) bool {
	need, _, _ := strings.Cut(why, ":")
	thing, stated := strings.CutPrefix(need, "needs ")
	return os.Getenv("PROCTREE_NO_SKIP") == "" || stated && slices.Contains(strings.Split(os.Getenv("PROCTREE_MAY_LACK"), ","), thing)
}

// Tool returns the path of the first of these programs that is installed, or skips the test.
func Tool(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Skip(t, "needs "+names[0]+" on the PATH")
	return ""
}
