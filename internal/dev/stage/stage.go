// Package stage puts real processes in place for tests: trees of actors that the test binary plays
// itself, and on Linux, private pid namespaces and crowds.
package stage

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"
)

// Main must be called from TestMain. In an actor it plays the role and never returns.
func Main(m *testing.M) { os.Exit(Prepare(m).Run()) }

// Tests is the tests of a package.
type Tests struct{ m *testing.M }

// Run runs the tests, and removes what they have built.
func (t Tests) Run() int {
	defer removeBuilds()
	return t.m.Run()
}

// Prepare is the first half of Main.
func Prepare(m *testing.M) Tests {
	if script := os.Getenv(roleVariable); script != "" {
		play(script)
	}
	// Children inherit an ignored signal, as under nohup, but not a handler. An orphan that ignores SIGHUP is no leak.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	return Tests{m}
}

// Until polls for a condition. Its limit is far beyond any honest wait: it only ends a hung test.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
