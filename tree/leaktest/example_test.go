//go:build linux

package leaktest_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/tree/leaktest"
)

// failures stands in for the t of a test, to show what the test would report.
type failures struct {
	testing.TB
	cleanUp func()
}

func (*failures) Helper()               {}
func (*failures) Name() string          { return "TestServer" }
func (*failures) Setenv(string, string) {}
func (f *failures) Cleanup(do func())   { f.cleanUp = do }

func (*failures) Error(args ...any) {
	fmt.Println("the test fails, and names the leak:", strings.Contains(fmt.Sprint(args...), "sleep 802"))
}

func ExampleCheck() {
	t := &failures{}
	defer func() { t.cleanUp() }()

	// The body of a test:
	leaktest.Check(t)
	_ = exec.Command("sh", "-c", "sleep 802 &").Run()
	// Output: the test fails, and names the leak: true
}

func ExampleMain() {
	// Declare this function as TestMain.
	_ = func(m *testing.M) {
		leaktest.Main(m, leaktest.Ignore("sccache"))
	}
}
