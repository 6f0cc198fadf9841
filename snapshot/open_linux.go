package snapshot

import (
	"cmp"
	"path/filepath"
)

func openBackend(opts Options) (backend, error) {
	if opts.Source != SourceAuto && opts.Source != SourceProcfs {
		return nil, errNoSuchSource(opts.Source, "Linux")
	}
	return openProcfs(filepath.Clean(cmp.Or(opts.ProcFS, "/proc")))
}
