//go:build !linux && !windows

package snapshot

import "runtime"

func openBackend(opts Options) (backend, error) {
	return nil, errNoSuchSource(opts.Source, runtime.GOOS)
}
