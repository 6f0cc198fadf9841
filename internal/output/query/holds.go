package query

import (
	"slices"

	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// maxHeld is the most ports, and the most locks, that are listed for one tree.
const maxHeld = 16

// holdsOf sums up what the members of a tree hold. It returns nil if nothing could be read. A part is empty only if
// every member was read, because only then is the tree known to hold none.
func holdsOf(members []snapshot.Details, showPaths bool) *report.Holds {
	const parts = snapshot.FieldPorts | snapshot.FieldFiles | snapshot.FieldDirectory
	ofSome, ofAll := snapshot.Field(0), parts
	for i := range members {
		ofSome, ofAll = ofSome|members[i].Known&parts, ofAll&members[i].Known
	}
	if ofSome == 0 {
		return nil
	}

	h := &report.Holds{Partial: ofSome != ofAll, Directory: directoryOf(members, showPaths)}
	if ports := outcome.PortsOf(members...); len(ports) > 0 || ofAll.Has(snapshot.FieldPorts) {
		h.Ports = ports[:min(len(ports), maxHeld)]
		h.UnlistedPorts = len(ports) - len(h.Ports)
	}
	if locks := locksOf(members); len(locks) > 0 {
		h.UnlistedLocks = len(locks)
		if named := slices.DeleteFunc(locks, func(path string) bool { return path == "" }); showPaths && len(named) > 0 {
			h.Locks = named[:min(len(named), maxHeld)]
			h.UnlistedLocks -= len(h.Locks)
		}
	} else if ofAll.Has(snapshot.FieldFiles) {
		h.Locks = []string{}
	}
	files := deletedFilesOf(members)
	h.DeletedFiles = report.Known(files, files.Count > 0 || ofAll.Has(snapshot.FieldFiles))
	return h
}

func locksOf(members []snapshot.Details) (paths []string) {
	for i := range members {
		if members[i].Known.Has(snapshot.FieldFiles) {
			for _, lock := range members[i].Locks {
				paths = append(paths, fact.Text(lock.Path))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func deletedFilesOf(members []snapshot.Details) (sum report.DeletedFiles) {
	type file struct{ device, inode uint64 }
	counted := map[file]bool{}
	for i := range members {
		for _, f := range members[i].DeletedFiles {
			if key := (file{f.Device, f.Inode}); members[i].Known.Has(snapshot.FieldFiles) && !counted[key] {
				counted[key] = true
				sum.Count++
				sum.Bytes += f.Bytes
			}
		}
	}
	return sum
}

func directoryOf(members []snapshot.Details, showPath bool) *report.Directory {
	deleted := slices.IndexFunc(members, func(d snapshot.Details) bool { return d.Known.Has(snapshot.FieldDirectory) && d.DirectoryDeleted })
	d := &members[max(deleted, 0)]
	if !d.Known.Has(snapshot.FieldDirectory) {
		return nil
	}
	dir := &report.Directory{Deleted: d.DirectoryDeleted}
	if showPath {
		dir.Path = fact.Text(d.Directory)
	}
	return dir
}
