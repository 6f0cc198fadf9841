package query

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/forest"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// maxAncestors limits the ancestors of one holder. Otherwise a deep chain of holders would grow with the square of its length.
const maxAncestors = 64

// Search asks who holds a port, or else a path.
type Search struct {
	Port    uint16
	Path    string
	Cmdline bool
}

// SearchHost is a Host that can also search.
type SearchHost interface {
	Host
	SearchPort(ctx context.Context, port uint16) (*snapshot.Search, error)
	SearchPath(ctx context.Context, path string) (*snapshot.Search, error)
	Services(ctx context.Context) (map[int]string, time.Time)
}

// ParsePort parses the number of a TCP or UDP port.
func ParsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("a port must be between 1 and 65535")
	}
	return uint16(port), nil
}

// Run searches, and then describes the holders. Each of the two steps may take as long as timeout.
func (q Search) Run(ctx context.Context, host SearchHost, timeout time.Duration) (*report.Search, error) {
	doc := &report.Search{
		Time: fact.Stamp(time.Now()), Port: q.Port, Path: q.Path, Verdict: report.SearchUnknown,
		Holders: []report.SearchHolder{}, Unclaimed: []report.Use{}, Restricted: []report.Restriction{}, Problems: []string{},
	}
	found, err := q.find(ctx, host, timeout)
	if errors.Is(err, errors.ErrUnsupported) {
		doc.Problems = []string{"the ports and files of processes are not read on this system; try lsof"}
		return doc, nil
	}
	if err != nil {
		return nil, err
	}
	doc.Time, doc.Path, doc.PathMissing = fact.Stamp(found.Census.Time), found.Path, found.PathMissing
	doc.Verdict, doc.Unread, doc.Restricted = q.verdict(found), found.Unread, restrictions(found.Census)
	for _, gap := range found.Gaps {
		doc.Problems = append(doc.Problems, gap.Error())
	}

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	doc.Unclaimed = describeUses(ctx, host, found.Unclaimed)
	doc.Holders, err = q.describeHolders(ctx, host, found)
	return doc, err
}

func (q Search) find(ctx context.Context, host SearchHost, timeout time.Duration) (*snapshot.Search, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if q.Port != 0 {
		return host.SearchPort(ctx, q.Port)
	}
	return host.SearchPath(ctx, q.Path)
}

func (q Search) verdict(found *snapshot.Search) report.SearchVerdict {
	isOpen := func(use snapshot.Use) bool { return use.Kind != snapshot.UseClosing }
	switch {
	case len(found.Uses) > 0 || slices.ContainsFunc(found.Unclaimed, isOpen):
		return report.SearchHeld
	case len(found.Gaps) > 0:
		return report.SearchUnknown
	case q.Port == 0 && (found.Unread > 0 || found.Census.HidePID): // the system lists the sockets of hidden processes too
		return report.SearchUnknown
	default:
		return report.SearchFree
	}
}

func (q Search) describeHolders(ctx context.Context, host SearchHost, found *snapshot.Search) ([]report.SearchHolder, error) {
	traits, err := system.Of(system.Name(runtime.GOOS))
	if err != nil {
		return nil, err
	}
	v := &lineage.View{Census: found.Census, Forest: forest.New(found.Census, traits), Owners: &owner.Owners{}}
	var rows []int // of the holders and their ancestors
	position := map[int]int{}
	for pid := range found.Uses {
		row, _ := v.Census.Index(pid) // each holder has a row
		for ; row != forest.None; row = v.Parent(row) {
			if _, listed := position[row]; listed {
				break
			}
			position[row], rows = len(rows), append(rows, row)
		}
	}
	described := &report.Census{Cmdlines: q.Cmdline}
	for _, row := range rows {
		described.Processes = append(described.Processes, describeProcess(&v.Census.Processes[row]))
	}
	inspect(ctx, host, described, v, rows, Query{})
	services, _ := host.Services(ctx)

	holders := []report.SearchHolder{}
	for _, pid := range slices.Sorted(maps.Keys(found.Uses)) {
		row, _ := v.Census.Index(pid)
		h := report.SearchHolder{Process: described.Processes[position[row]], Uses: describeUses(ctx, host, found.Uses[pid]), Ancestors: []report.Relative{}}
		if name := services[pid]; name != "" {
			h.Process.Owner = owner.Owner{Kind: owner.Service, Name: name}
		}
		for row = v.Parent(row); row != forest.None && len(h.Ancestors) < maxAncestors; row = v.Parent(row) {
			h.Ancestors = append(h.Ancestors, liveRelative(&described.Processes[position[row]], v.Census.Processes[row].Identity()))
		}
		holders = append(holders, h)
	}
	return holders, nil
}

func liveRelative(p *report.Process, id snapshot.Identity) report.Relative {
	r := report.Relative{PID: p.PID, Identity: id}
	if p.Name != nil {
		r.Name, r.Program = *p.Name, *p.Program
	}
	if p.Started != nil {
		r.Started = *p.Started
	}
	return r
}

func describeUses(ctx context.Context, names owner.Directory, uses []snapshot.Use) []report.Use {
	described := make([]report.Use, len(uses))
	for i, use := range uses {
		described[i] = report.Use{
			Kind: use.Kind, Count: use.Count, Protocol: use.Protocol, Address: use.Address.Addr(),
			BoundBy: use.BoundBy, Path: use.Path, Deleted: use.Deleted,
		}
		if use.User != "" {
			described[i].User, _ = names.UserName(ctx, use.User)
		}
	}
	return described
}
