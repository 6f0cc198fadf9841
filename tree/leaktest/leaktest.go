// Package leaktest fails the tests that leave a process behind. It names each such process, and ends it.
//
// A process counts if the test binary has started it, directly or not, even if it has called setsid, forked twice or cleared
// its environment. The tests run as they would otherwise: the test binary adopts no orphan, and catches no signal. A process
// gets 2 seconds to end by itself.
//
// On Windows the test binary joins a job object, which no descendant can leave. On Linux its descendants inherit two marks:
// a soft value of RLIMIT_LOCKS, which the kernel does not enforce, and an environment variable. Only an orphan that has lost
// both is missed, as one that sudo has started. On macOS the check is not exact: an orphan is found only by that variable,
// which Apple's own programs do not show.
//
// A test binary that panics or is killed checks nothing. To cover that, and sudo, also run the tests with
//
//	go test -exec 'proctree_exporter run --stop --' ./...
package leaktest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/control/contain"
	"github.com/proctreeexporter/proctree_exporter/internal/control/teardown"
	"github.com/proctreeexporter/proctree_exporter/internal/host/guardian"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// M is the part of [testing.M] that Main uses. Wrap a testing.M to clean up between the tests and the check.
type M interface{ Run() int }

// Option changes what counts as a leak.
type Option func(*check)

// Ignore lets the processes with these names stay, with their descendants. The name of an interpreter may be followed by
// that of its script, as in "node server.js".
func Ignore(programs ...string) Option {
	return func(c *check) { c.ignored = append(c.ignored, programs...) }
}

// Main runs the tests of a package, and exits. If the tests leave a process behind, the exit code is not 0. Call it
// from TestMain. The processes that were started before the call do not count.
func Main(m M, options ...Option) {
	c, err := begin(options)
	code := 0
	if err == nil {
		code = m.Run()
		err = c.end()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "leaktest:", err)
		code = max(code, 1)
	}
	os.Exit(code)
}

// Check fails one test if it leaves a process behind. Call it first in the test, so that the check comes after the test's
// other clean-ups. The processes that were started before the call do not count.
//
// The test cannot be parallel, because the processes of two such tests could not be told apart. Use Main for those.
func Check(t testing.TB, options ...Option) {
	t.Helper()
	t.Setenv("PROCTREE_LEAKTEST", t.Name()) // the testing package then refuses t.Parallel
	c, err := begin(options)
	if err != nil {
		t.Fatal("leaktest: ", err)
	}
	t.Cleanup(func() {
		t.Helper()
		if err := c.end(); err != nil {
			t.Error("leaktest:", err)
		}
	})
}

// descendants is all that this process has started since the first check began.
type descendants struct {
	*contain.Tree
	reader contain.Reader
}

var track = sync.OnceValues(func() (d descendants, err error) {
	opts := contain.Defaults()
	if d.reader, _, err = opts.OpenReader(); err == nil {
		d.Tree, err = contain.Self(context.Background(), d.reader, opts)
	}
	return d, err
})

// check is one call of Main or Check.
type check struct {
	descendants
	ignored []string
	// earlier are the descendants from before the check.
	earlier []snapshot.Identity
}

func begin(options []Option) (c *check, err error) {
	c = &check{}
	for _, option := range options {
		option(c)
	}
	if c.descendants, err = track(); err != nil {
		return nil, err
	}
	listing, err := c.List(context.Background(), c.reader)
	c.earlier = outcome.Identities(listing.Members())
	return c, err
}

// end waits for the leaks to end by themselves. It ends those that stay, and names them in the error.
func (c *check) end() error {
	deadline := time.Now().Add(c.Grace)
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		leaks, allowed, err := c.find()
		if err != nil || len(leaks) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			plan := teardown.Plan{Roots: outcome.Identities(leaks), Spared: allowed, Cmdline: true}
			return describe(c.End(context.Background(), c.reader, plan))
		}
		time.Sleep(pause)
	}
}

func (c *check) find() (leaks []outcome.Member, allowed []snapshot.Identity, err error) {
	listing, err := c.List(context.Background(), c.reader)
	allowedPIDs := map[int]bool{}
	for _, m := range c.Describe(context.Background(), c.reader, listing.Members(), true) {
		switch {
		case slices.Contains(c.earlier, m.Identity) || m.PPID != nil && allowedPIDs[*m.PPID] || c.ignores(m):
			allowed, allowedPIDs[m.PID] = append(allowed, m.Identity), true
		case m.Cmdline == guardian.Name: // it ends with its last member, and each member is judged alone
			allowed = append(allowed, m.Identity)
		default:
			leaks = append(leaks, m)
		}
	}
	return leaks, allowed, err
}

func (c *check) ignores(m outcome.Member) bool {
	return m.Name != nil && (c.reader.Traits.OneOf(c.ignored, *m.Name) || slices.Contains(c.ignored, *m.Program))
}

// describe shows the command lines, since they are the tests' own.
func describe(result *outcome.Stop) error {
	lines := []string{"these processes were left behind:"}
	for _, m := range result.Processes {
		command := m.Cmdline
		if command == "" && m.Name != nil {
			command = *m.Name
		}
		line := fmt.Sprintf("pid %d: %.200q", m.PID, command)
		if m.Directory != "" {
			line += fmt.Sprintf(" in %q", m.Directory)
		}
		if len(m.Ports) > 0 {
			line += fmt.Sprint(" listening on ", m.Ports)
		}
		lines = append(lines, line+" ("+m.Explanation()+")")
	}
	return errors.New(strings.Join(append(lines, result.Problems...), "\n\t"))
}
