// Package suite is the TestMain of the packages whose tests start processes. It is apart from package stage, which the
// tests of the packages under leaktest import.
package suite

import (
	"os"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/tree/leaktest"
)

// Main is stage.Main, and also fails the tests if they leave a process behind.
func Main(m *testing.M) {
	if os.Getpid() == 1 { // what a test leaves in its own pid namespace ends with that namespace
		stage.Main(m)
	}
	leaktest.Main(stage.Prepare(m), leaktest.Ignore("explorer.exe")) // Wine starts its desktop under the first process that needs it
}
