package monitor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/group"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/internal/pidfile"
	"github.com/proctreeexporter/proctree_exporter/internal/systemd"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// filePatience is the longest that a census waits for one file.
const filePatience = 500 * time.Millisecond

// host is the real machine behind lineage.Host.
type host struct {
	*snapshot.Reader
	systemd  systemd.Client
	cgroupFS string
	// foreign says that the pids of a census are not those that the kernel gives to this process.
	foreign bool
	// reading holds the paths whose read has not returned.
	reading sync.Map
}

func newHost(reader *snapshot.Reader, opts Options) *host {
	h := &host{Reader: reader, cgroupFS: opts.CgroupFS}
	if runtime.GOOS == "linux" {
		self, _ := os.Readlink(filepath.Join(opts.ProcFS, "self"))
		h.foreign = self != strconv.Itoa(os.Getpid())
	}
	return h
}

// Pidfile gives up on a file system that hangs, and starts no second read until the first is back.
func (h *host) Pidfile(ctx context.Context, path string) (pidfile.File, error) {
	type result struct {
		file pidfile.File
		err  error
	}
	if _, busy := h.reading.LoadOrStore(path, true); !busy {
		done := make(chan result, 1)
		go func() {
			file, err := pidfile.Read(path)
			h.reading.Delete(path)
			done <- result{file, err}
		}()
		select {
		case r := <-done:
			return r.file, r.err
		case <-ctx.Done():
		case <-time.After(filePatience):
		}
	}
	return pidfile.File{}, fmt.Errorf("reading %s: %w", path, context.DeadlineExceeded)
}

func (h *host) Cgroup(path string) ([]int, error) {
	if h.foreign {
		return nil, fmt.Errorf("cgroup %s: %w", path, errForeign)
	}
	return group.Cgroup(h.cgroupFS, path)
}

func (h *host) Job(name string) ([]int, error) { return group.Job(name) }

func (h *host) Service(name string, after time.Time) lineage.Service {
	return h.systemd.Service(name, after)
}
