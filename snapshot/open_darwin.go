package snapshot

import "os"

func openBackend(opts Options) (backend, error) {
	if opts.Source != SourceAuto && opts.Source != SourceSysctl {
		return nil, errNoSuchSource(opts.Source, "macOS")
	}
	return openXNU(libSystem{}, os.Getpid())
}
