// Package leaky is a test suite that leaks. Its own binary plays the processes, so it runs on any system.
package leaky

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/tree/leaktest"
)

func TestMain(m *testing.M) {
	switch os.Args[1] {
	case "detach": // start the rest with an empty environment, and leave it as an orphan
		cmd := command(os.Args[2:]...)
		cmd.Env = []string{}
		_ = cmd.Start()
	case "sleep":
		d, _ := time.ParseDuration(os.Args[2])
		time.Sleep(d)
	default:
		database := command("sleep", "801s")
		if err := database.Start(); err != nil {
			panic(err)
		}
		leaktest.Main(withDatabase{m, database})
	}
}

type withDatabase struct {
	*testing.M
	database *exec.Cmd
}

func (w withDatabase) Run() int {
	defer w.database.Process.Kill()
	return w.M.Run()
}

func command(args ...string) *exec.Cmd {
	self, _ := os.Executable()
	return exec.Command(self, args...)
}

func detach(t *testing.T, duration string) {
	if err := command("detach", "sleep", duration).Run(); err != nil {
		t.Fatal(err)
	}
}

func TestLeaks(t *testing.T) { detach(t, "802s") }

func TestLeaksAndIsChecked(t *testing.T) {
	leaktest.Check(t)
	detach(t, "803s")
}

func TestEndsSoon(t *testing.T) {
	leaktest.Check(t)
	detach(t, "1ms")
}

func TestCleansUp(t *testing.T) {
	leaktest.Check(t)
	cmd := command("sleep", "804s")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
}
