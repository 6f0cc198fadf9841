package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/host/blocking"
	"github.com/proctreeexporter/proctree_exporter/internal/host/kernel"
)

// statSize holds any stat file: 52 numbers of at most 21 bytes, and a name of at most 64.
const statSize = 2048

// procfs is the Linux back end that reads /proc.
type procfs struct {
	root, cgroupRoot string
	// Reads of command lines get stuck most often. They must not block other reads, so each kind of read has its own guard.
	statGuard, detailGuard, commandLineGuard, resourceGuard, searchGuard guard
	// resolveGuard is for the path of a search.
	resolveGuard blocking.Guard
	// hook lets a test act between two reads. It is called before each step, with the step's name.
	hook func(step string, pid int)
	// kept is nil unless rows may be reused.
	kept *keptRows
	// lastCount is how many processes were listed last.
	lastCount atomic.Int64

	mu   sync.Mutex
	boot time.Time
}

func openProcfs(root string) (*procfs, error) {
	s := &procfs{root: root, hook: func(string, int) {}}
	s.resolveGuard.Timeout = resolvePatience
	s.searchGuard.patience = searchPatience
	if _, err := s.mount(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *procfs) source() Source { return SourceProcfs }
func (s *procfs) close() error   { return nil }

func (s *procfs) census(ctx context.Context) (*Census, error) {
	m, err := s.mount()
	if err != nil {
		return nil, err
	}
	// CPU clocks are addressed by the pids of the reader's own namespace, so rows of a foreign mount cannot be reused.
	// A census that runs at the same time as another census also reads all rows.
	reuse := s.kept != nil && !m.self.Foreign && s.kept.mu.TryLock()
	if reuse {
		defer s.kept.mu.Unlock()
	}
	entries, err := s.entries(reuse)
	if err != nil {
		return nil, err
	}
	var rows []Process
	if reuse {
		rows, err = s.readChangedRows(ctx, m, entries)
	} else {
		rows, err = s.readRows(ctx, m, pidsOfEntries(entries))
	}
	if err != nil {
		return nil, fmt.Errorf("reading %d processes: %w", len(entries), err)
	}
	c := &Census{Processes: slices.DeleteFunc(rows, func(p Process) bool { return p.PID == 0 })}
	c.Omitted = len(entries) - len(c.Processes)
	s.describe(c, m)
	return c, nil
}

// readRows reads a row for each pid. The row of a process that is proven gone is zero.
func (s *procfs) readRows(ctx context.Context, m procMount, pids []int) ([]Process, error) {
	rows := make([]Process, len(pids))
	return rows, s.readRowsInto(ctx, m, pids, func(i int) *Process { return &rows[i] })
}

func (s *procfs) readRowsInto(ctx context.Context, m procMount, pids []int, rowOf func(i int) *Process) error {
	answered, err := readGuardedInto(ctx, &s.statGuard, pids, rowOf, func() func(int, *Process) {
		r := &rowReader{procfs: s, mount: m}
		return func(i int, p *Process) { r.read(pids[i], p) }
	})
	for i, ok := range answered {
		if !ok {
			*rowOf(i) = Process{PID: pids[i], Reason: ReasonTimeout}
		}
	}
	return err
}

// rowReader holds the buffers of one thread.
type rowReader struct {
	*procfs
	mount procMount
	name  string // the name in the last row; consecutive rows often share it
	path  []byte
	stat  [statSize]byte
}

// read fills p from one read of stat, so all of the row belongs to one process.
func (r *rowReader) read(pid int, p *Process) {
	r.path = append(append(r.path[:0], r.root...), '/')
	r.path = append(strconv.AppendInt(r.path, int64(pid), 10), "/stat"...)

	t, err := r.readTask(unix.AT_FDCWD, string(r.path), pid, &r.stat)
	if err != nil {
		if why := r.mount.reason(pid, err); why != ReasonNone {
			*p = Process{PID: pid, Reason: why}
		}
		return
	}
	if r.name != string(t.name) {
		r.name = string(t.name)
	}
	r.mount.fill(p, pid, &t)
	p.Name = r.name
}

// readTask reads the stat of a process. It returns ESRCH for a process that is being reaped, and for the id of a thread.
func (s *procfs) readTask(dir int, path string, pid int, buf *[statSize]byte) (task, error) {
	for range 100 {
		t, err := s.readStat(dir, path, pid, buf)
		switch {
		case err != nil:
			return task{}, err
		case !t.isThread && t.reaped():
			return task{}, unix.ESRCH
		case !t.isThread:
			return t, nil
		}
		// When a thread execs, it swaps ids with the main thread, and for a moment both look like ordinary threads.
		// So only a Tgid of another process proves that the pid is not a process.
		status, err := processDir(dir).file(strings.TrimSuffix(path, "stat")+"status", maxDetailFile)
		if err != nil {
			return task{}, err
		}
		if group := kernel.StatusValues(status, "Tgid"); len(group) > 0 && group[0] != "0" && group[0] != strconv.Itoa(pid) {
			return task{}, unix.ESRCH
		}
	}
	return task{}, errBadStat
}

func (s *procfs) readStat(dir int, path string, pid int, buf *[statSize]byte) (task, error) {
	s.hook("open", pid)
	fd, err := uninterrupted(func() (int, error) { return unix.Openat(dir, path, unix.O_RDONLY|unix.O_CLOEXEC, 0) })
	if err != nil {
		return task{}, err
	}
	defer unix.Close(fd)
	s.hook("read", pid)
	n, err := uninterrupted(func() (int, error) { return unix.Read(fd, buf[:]) })
	if err != nil {
		return task{}, err
	}
	return parseStat(buf[:n])
}

// reason says what a failed read of a process means. ReasonNone means that it is proven gone.
func (m procMount) reason(pid int, err error) Reason {
	switch {
	case errors.Is(err, unix.ESRCH):
		return ReasonNone
	case errors.Is(err, unix.ENOENT):
		// A hidden process gives the same error as a missing process. Only signal 0 distinguishes them.
		if m.hidePID && (m.self.Foreign || !errors.Is(unix.Kill(pid, 0), unix.ESRCH)) {
			return ReasonDenied
		}
		return ReasonNone
	case errors.Is(err, fs.ErrPermission):
		return ReasonDenied
	default:
		return ReasonUnreadable
	}
}

// uninterrupted repeats a system call that a signal cut short.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
