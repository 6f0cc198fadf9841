package contain

import (
	"runtime"

	"github.com/proctreeexporter/proctree_exporter/internal/control/teardown"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Reader reads the processes of this system.
type Reader struct {
	teardown.Reader
	Traits *system.Traits
}

// OpenReader returns a Reader, and the snapshot.Reader in it, which the caller must close.
func (o Options) OpenReader() (Reader, *snapshot.Reader, error) {
	traits, err := system.Of(system.Name(runtime.GOOS))
	if err != nil {
		return Reader{}, nil, err
	}
	opened, err := snapshot.Open(snapshot.Options{Source: o.Source, ProcFS: o.ProcFS})
	return Reader{opened, traits}, opened, err
}
