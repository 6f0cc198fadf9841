package outcome

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/program"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Member is a process of a tree, as it was when it was found. A nil field is not known.
type Member struct {
	PID           int               `json:"pid"`
	PPID          *int              `json:"ppid"`
	Identity      snapshot.Identity `json:"identity"`
	Name          *string           `json:"name"`
	Program       *string           `json:"program"`
	Started       *time.Time        `json:"start_time"`
	AgeSeconds    *float64          `json:"age_seconds"`
	ResidentBytes *uint64           `json:"resident_bytes"`
	Directory     string            `json:"directory,omitempty"`
	Ports         []Port            `json:"ports,omitzero"`
	// Cmdline may hold secrets, so it is kept only on request.
	Cmdline string  `json:"cmdline,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Detail is free text that explains Outcome.
	Detail string `json:"detail,omitempty"`
}

// Port is a listening TCP socket, or a UDP socket that has no peer.
type Port struct {
	Protocol string     `json:"protocol"`
	Address  netip.Addr `json:"address"`
	Port     uint16     `json:"port"`
}

func (p Port) String() string {
	return p.Protocol + " " + netip.AddrPortFrom(p.Address, p.Port).String()
}

// PortsOf lists the ports of some processes, each once. TCP comes before UDP, and the lowest ports come first, so that a
// cut list keeps the ports that servers use.
func PortsOf(all ...snapshot.Details) []Port {
	ports := []Port{}
	for i := range all {
		if all[i].Known.Has(snapshot.FieldPorts) {
			for _, p := range all[i].Ports {
				ports = append(ports, Port{Protocol: p.Protocol, Address: p.Address.Addr(), Port: p.Address.Port()})
			}
		}
	}
	slices.SortFunc(ports, func(a, b Port) int {
		return cmp.Or(cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.Port, b.Port), a.Address.Compare(b.Address))
	})
	return slices.Compact(ports)
}

// MemberOf describes a running process from its row alone. now is the time of the census.
func MemberOf(row *snapshot.Process, now time.Time) Member {
	m := Member{PID: row.PID, Identity: row.Identity(), Outcome: Running}
	if row.Known.Has(snapshot.FieldTopology) {
		m.PPID, m.Name = new(row.PPID), new(fact.Text(program.Name(row.Name)))
		m.Program = m.Name
	}
	if row.Known.Has(snapshot.FieldMemory) {
		m.ResidentBytes = new(row.ResidentBytes)
	}
	m.SetStart(row.StartTime, now)
	return m
}

// SetStart sets the start time and the age, unless started is zero.
func (m *Member) SetStart(started, now time.Time) {
	if !started.IsZero() {
		m.Started = new(fact.Stamp(started))
		m.AgeSeconds = new(float64(max(now.Sub(started), 0).Milliseconds()) / 1000)
	}
}

// Inspector reads the details of processes. *snapshot.Reader implements it.
type Inspector interface {
	InspectUpTo(ctx context.Context, ids []snapshot.Identity, want snapshot.Field, limit int) []snapshot.Details
}

// Describe adds the facts that a row lacks. It keeps the command lines only if cmdline is set.
func Describe(ctx context.Context, reader Inspector, members []*Member, cmdline bool) {
	const (
		facts     = snapshot.FieldCommandLine | snapshot.FieldMemory | snapshot.FieldDirectory | snapshot.FieldPorts
		batchSize = 256
	)
	for batch := range slices.Chunk(members, batchSize) {
		ids := make([]snapshot.Identity, len(batch))
		for i, m := range batch {
			ids[i] = m.Identity
		}
		for i, d := range reader.InspectUpTo(ctx, ids, facts, defaults.CommandLineLimit) {
			batch[i].take(&d, cmdline)
		}
	}
}

func (m *Member) take(d *snapshot.Details, cmdline bool) {
	if d.Known.Has(snapshot.FieldCommandLine) && m.Name != nil {
		m.Program = new(fact.Text(program.Of(d.Args, d.CommandLineCut).Describe(*m.Name)))
	}
	if cmdline {
		m.Cmdline = fact.Text(d.CommandLine)
	}
	if d.Known.Has(snapshot.FieldMemory) {
		m.ResidentBytes = new(d.ResidentBytes)
	}
	if d.Known.Has(snapshot.FieldPorts) {
		m.Ports = PortsOf(*d)
	}
	m.Directory = fact.Text(d.Directory)
}

// Identities lists the identity of each member.
func Identities(members []Member) (ids []snapshot.Identity) {
	for _, m := range members {
		ids = append(ids, m.Identity)
	}
	return ids
}

// Explanation returns the outcome, and its detail if there is one.
func (m *Member) Explanation() string {
	return strings.TrimSuffix(string(m.Outcome)+": "+m.Detail, ": ")
}
