package snapshot

import "os"

func openBackend(opts Options) (backend, error) {
	if opts.Source != SourceAuto && opts.Source != SourceNTQuery {
		return nil, errNoSuchSource(opts.Source, "Windows")
	}
	return openNTQuery(ntCalls{}, os.Getpid())
}
