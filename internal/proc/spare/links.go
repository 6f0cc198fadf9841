// Package spare says which processes must not be ended on a guess: those that a rule protects, all that is under
// them, and what they need. It also says whether a process is in use. It learns both from pipes and sockets.
package spare

import (
	"context"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Inspector reads details. A *snapshot.Reader is one.
type Inspector interface {
	InspectUpTo(ctx context.Context, ids []snapshot.Identity, want snapshot.Field, limit int) []snapshot.Details
}

// Links is how some processes of one census are connected. It names each process by its row.
type Links struct {
	census *snapshot.Census
	forest *forest.Forest
	// channels lacks the processes that could not be read, and the channels of a process to itself.
	channels map[int][]snapshot.Channel
	holders  map[end][]holder
}

// end names one end of a channel, whoever holds it.
type end struct {
	kind        snapshot.ChannelKind // UnixPair stands for every Unix socket
	here, there uint64
}

type holder struct{ row, fd int }

func endOf(c snapshot.Channel) end {
	if c.Kind == snapshot.UnixServer || c.Kind == snapshot.UnixClient || c.Kind == snapshot.UnixDisplay {
		c.Kind = snapshot.UnixPair
	}
	return end{c.Kind, c.Here, c.There}
}

func otherEndOf(c snapshot.Channel) end {
	other := end{endOf(c).kind, c.There, c.Here}
	switch c.Kind {
	case snapshot.PipeReader:
		other.kind = snapshot.PipeWriter
	case snapshot.PipeWriter:
		other.kind = snapshot.PipeReader
	}
	return other
}

// Read reads the channels of some rows.
func Read(ctx context.Context, reader Inspector, census *snapshot.Census, links *forest.Forest, rows []int) *Links {
	rows = slices.Compact(slices.Sorted(slices.Values(rows)))
	ids := make([]snapshot.Identity, len(rows))
	for i, row := range rows {
		ids[i] = census.Processes[row].Identity()
	}
	return Of(census, links, rows, reader.InspectUpTo(ctx, ids, snapshot.FieldChannels, 0))
}

// Of takes the channels of some rows from details that were already read.
func Of(census *snapshot.Census, links *forest.Forest, rows []int, details []snapshot.Details) *Links {
	l := &Links{census: census, forest: links, channels: map[int][]snapshot.Channel{}, holders: map[end][]holder{}}
	for i, d := range details {
		if d.Known.Has(snapshot.FieldChannels) || d.Gone {
			l.add(rows[i], d.Channels)
		}
	}
	return l
}

func (l *Links) add(row int, channels []snapshot.Channel) {
	own := make(map[end]bool, len(channels))
	for _, c := range channels {
		own[endOf(c)] = true
		l.holders[endOf(c)] = append(l.holders[endOf(c)], holder{row, c.FD})
	}
	l.channels[row] = slices.DeleteFunc(slices.Clone(channels), func(c snapshot.Channel) bool { return own[otherEndOf(c)] })
}

// serves reports whether a client made the connection. The kernel does not say that of a TCP connection, so
// only one that clearly goes out is left out: its port is from the range for clients, and nothing listens on it.
func (l *Links) serves(c snapshot.Channel) bool {
	const firstClientPort = 32768
	if c.Kind != snapshot.TCPConnection {
		return c.Kind == snapshot.UnixServer
	}
	return c.Here < firstClientPort || c.Here < c.There || l.holders[end{snapshot.TCPListener, c.Here, 0}] != nil
}

// WasRead reports whether the channels of a row are known.
func (l *Links) WasRead(row int) bool {
	_, read := l.channels[row]
	return read
}

// Use says how a process may be in use, or is empty. It leaves out a connection if all who hold the other end
// are harmless. That someone reads the process's output is no use: a log is read whatever is written to it.
func (l *Links) Use(row int, harmless func(row int) bool) string {
	if !l.WasRead(row) {
		return "may be in use: its connections could not be read"
	}
	for _, c := range l.channels[row] {
		switch {
		case l.leadsOnlyTo(c, harmless):
		case c.Kind == snapshot.UnixDisplay:
			return "is connected to a display"
		case l.serves(c):
			return "has a client"
		case c.Kind == snapshot.PipeReader, c.Kind == snapshot.UnixPair && c.FD != stdout && c.FD != stderr:
			return "can still get input from another process"
		}
	}
	return ""
}

// HasClient reports whether a client that is not harmless is connected to a row.
func (l *Links) HasClient(row int, harmless func(row int) bool) bool {
	return slices.ContainsFunc(l.channels[row], func(c snapshot.Channel) bool { return l.serves(c) && !l.leadsOnlyTo(c, harmless) })
}

func (l *Links) leadsOnlyTo(c snapshot.Channel, harmless func(row int) bool) bool {
	holders := l.holders[otherEndOf(c)]
	return len(holders) > 0 && !slices.ContainsFunc(holders, func(h holder) bool { return !harmless(h.row) })
}

// WritesFile reports whether ending a row could leave a file half written. Its stdout and stderr count as logs.
func (l *Links) WritesFile(row int) bool {
	return slices.ContainsFunc(l.channels[row], func(c snapshot.Channel) bool { return c.Kind == snapshot.OutputFile && c.FD > stderr })
}

// Holds reports whether a row can write to one of these pipes or Unix sockets, which are named by their inodes.
func (l *Links) Holds(row int, inodes []uint64) bool {
	return slices.ContainsFunc(l.channels[row], func(c snapshot.Channel) bool {
		return (c.Kind == snapshot.PipeWriter || endOf(c).kind == snapshot.UnixPair) && slices.Contains(inodes, c.Here)
	})
}

// Listens reports whether a client could connect to a row.
func (l *Links) Listens(row int) bool {
	return slices.ContainsFunc(l.channels[row], func(c snapshot.Channel) bool {
		return c.Kind == snapshot.TCPListener || c.Kind == snapshot.UnixListener
	})
}

const (
	stdin = iota
	stdout
	stderr
)
