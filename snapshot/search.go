package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// Search is the answer of [Reader.SearchPort] or [Reader.SearchPath]. The caller's own process is left out.
type Search struct {
	// Census has the rows of the holders and of their ancestors. It may lack any other row.
	Census *Census
	// Uses says how each holder holds the port or the path, by its pid.
	Uses map[int][]Use
	// Unclaimed are the sockets on the port whose holder was not found, or the mounts below the path.
	Unclaimed []Use
	// Path is the absolute path that was searched for, with its links resolved.
	Path string
	// PathMissing says that no file or folder has that path now.
	PathMissing bool
	// Unread counts the processes that could not be looked into. Each of them may be a holder.
	Unread int
	// Gaps say what else the search could not cover.
	Gaps []error
}

// Use is one way in which a process holds a port or a path.
type Use struct {
	Kind UseKind
	// Count is how many descriptors or sockets are alike in all the other fields.
	Count int

	// Protocol is "tcp" or "udp", and Address is the local address of the socket.
	Protocol string
	Address  netip.AddrPort
	// User is set for an unclaimed socket on Linux. It is the uid that made the socket.
	User string
	// BoundBy is set for an unclaimed socket on Windows, if the process that bound it has ended. It is that process's pid.
	BoundBy int

	// Path is the name under which the process has the file or folder.
	Path    string
	Deleted bool
}

// UseKind is what a process does with a port or a path.
type UseKind string

// The kinds of use.
const (
	UseListening  UseKind = "listening" // a listening TCP socket, or a UDP socket that has no peer
	UseConnection UseKind = "connection"
	UseBound      UseKind = "bound"   // a TCP socket that neither listens nor has a peer
	UseClosing    UseKind = "closing" // a closed connection, which no process holds
	UseDirectory  UseKind = "directory"
	UseRoot       UseKind = "root" // the root directory of the process, as after chroot
	UseExecutable UseKind = "executable"
	UseFile       UseKind = "file"
	UseLock       UseKind = "lock"   // an open file that the process has locked
	UseMapped     UseKind = "mapped" // a file that is only mapped into memory, such as a library
	UseSocket     UseKind = "socket" // the file of a Unix socket
	UseMount      UseKind = "mount"  // a mount point, which no process holds
)

// searcher is a backend that can search. Its methods may leave the uses unsorted and uncounted, and the census unfinished.
type searcher interface {
	searchPort(ctx context.Context, port uint16) (*Search, error)
	searchPath(ctx context.Context, path string) (*Search, error)
}

// SearchPort finds the processes that have a TCP or UDP socket on a local port. On Linux it covers the caller's network
// namespace. On macOS the error is [errors.ErrUnsupported].
func (r *Reader) SearchPort(ctx context.Context, port uint16) (*Search, error) {
	return r.search(func(s searcher) (*Search, error) { return s.searchPort(ctx, port) })
}

// SearchPath finds the processes that hold a path, or a file below it, in any of the ways that [UseKind] lists. The path may
// be relative or deleted. Windows finds only working directories and executables. On macOS the error is [errors.ErrUnsupported].
func (r *Reader) SearchPath(ctx context.Context, path string) (*Search, error) {
	return r.search(func(s searcher) (*Search, error) { return s.searchPath(ctx, path) })
}

func (r *Reader) search(run func(searcher) (*Search, error)) (*Search, error) {
	s, ok := r.backend.(searcher)
	if !ok {
		return nil, fmt.Errorf("the source %s cannot search for a port or a path: %w", r.Source(), errors.ErrUnsupported)
	}
	found, err := run(s)
	if err != nil {
		return nil, err
	}
	found.Census.finish(time.Now())
	found.Unclaimed = countAlike(found.Unclaimed)
	for pid, uses := range found.Uses {
		found.Uses[pid] = countAlike(uses)
	}
	return found, nil
}

// useOrder puts first the uses that say most.
var useOrder = []UseKind{UseListening, UseBound, UseConnection, UseClosing, UseDirectory, UseRoot, UseExecutable, UseLock, UseFile, UseSocket, UseMapped}

// countAlike merges equal uses, and sorts them.
func countAlike(uses []Use) (merged []Use) {
	counts := map[Use]int{}
	for _, use := range uses {
		counts[use]++
	}
	for _, use := range uses {
		if count := counts[use]; count > 0 {
			delete(counts, use)
			use.Count = count
			merged = append(merged, use)
		}
	}
	slices.SortStableFunc(merged, func(a, b Use) int {
		return cmp.Or(cmp.Compare(slices.Index(useOrder, a.Kind), slices.Index(useOrder, b.Kind)),
			cmp.Compare(a.Protocol, b.Protocol), a.Address.Compare(b.Address), cmp.Compare(a.Path, b.Path))
	})
	return merged
}

// sighting is what a search learned of one process.
type sighting struct {
	uses []Use
	// row is set if there are uses and the census lacks the row.
	row    *Process
	unread bool
}

var errSearchTimedOut = errors.New("some processes could not be read in time")

// add takes the results of readGuarded.
func (s *Search) add(pids []int, sightings []sighting, answered []bool) {
	for i, seen := range sightings {
		if seen.unread || !answered[i] {
			s.Unread++
		}
		if len(seen.uses) > 0 {
			s.Uses[pids[i]] = seen.uses
		}
		if seen.row != nil {
			s.Census.Processes = append(s.Census.Processes, *seen.row)
		}
	}
	if slices.Contains(answered, false) && !slices.Contains(s.Gaps, errSearchTimedOut) {
		s.Gaps = append(s.Gaps, errSearchTimedOut)
	}
}

// resolvePatience is how long a search waits for the file system of its path, which may be a dead network mount.
const resolvePatience = time.Second

func errUnresolved(err error) error {
	return fmt.Errorf("the path was compared as it is written, because its links could not be followed: %w", err)
}
