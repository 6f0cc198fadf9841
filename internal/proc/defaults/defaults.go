// Package defaults has the values that the exporter, its commands and package tree share.
package defaults

import (
	"runtime"
	"time"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

const (
	// ProcFS is where Linux mounts procfs.
	ProcFS = "/proc"
	// Timeout bounds one census.
	Timeout = 5 * time.Second
	// Grace is the time between asking a process to exit and killing it.
	Grace = 2 * time.Second
	// CommandLineLimit is how many bytes of a command line are kept.
	CommandLineLimit = 4 << 10
)

// QuickestToOpen chooses the source for a caller that reads only a few times. Loading the BPF programs takes as long as
// reading several thousand processes from procfs.
func QuickestToOpen(asked snapshot.Source) snapshot.Source {
	if asked == snapshot.SourceAuto && runtime.GOOS == "linux" {
		return snapshot.SourceProcfs
	}
	return asked
}
