package contain

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/proctreeexporter/proctree_exporter/internal/control/descent"
	"github.com/proctreeexporter/proctree_exporter/internal/control/teardown"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// marked is the enclosure of a process's own descendants. They inherit two marks: the resource limit that a teardown
// uses, and an environment variable. An orphan is missed only if it has lost both.
type marked struct {
	procFS, variable string
	self             snapshot.Identity
	hasLimit         descent.Claim
}

func (t *Tree) encloseSelf(ctx context.Context, reader Reader) error {
	self, err := reader.Probe(ctx, os.Getpid(), snapshot.Identity{})
	if err != nil {
		return err
	}
	m := &marked{procFS: t.ProcFS, variable: newVariable(), self: self.Identity}
	if m.hasLimit, err = teardown.MarkSelf(ctx, reader, t.ProcFS, self.Identity); m.hasLimit == nil {
		return err // if only the limit cannot be set, the variable still works
	}
	t.enclosure = m
	return os.Setenv(m.variable, "1")
}

func (m *marked) list(ctx context.Context, reader Reader) (Listing, error) {
	return listDescendants(ctx, reader, m.procFS, m)
}

func (m *marked) claim(p *snapshot.Process) fact.Answer {
	if p.PID == m.self.PID || p.Start < m.self.Start || p.Kernel {
		return fact.No
	}
	if p.PPID == m.self.PID || m.hasLimit(p) == fact.Yes {
		return fact.Yes
	}
	environment, _ := os.ReadFile(fmt.Sprintf("%s/%d/environ", m.procFS, p.PID))
	return fact.Of(bytes.Contains(environment, []byte(m.variable)))
}

// owns leaves a new pid to the next census, because the pid may be a thread of this process.
func (*marked) owns(int) bool { return false }
