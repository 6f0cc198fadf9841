package report

import (
	"fmt"
	"strings"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
)

// Holds is what the members of an orphaned tree keep from others. A nil part is not known.
type Holds struct {
	// The Unlisted counts are of the entries that a list lacks: it was cut, or a path is hidden or too deep to read.
	Ports         []outcome.Port `json:"ports,omitzero"`
	UnlistedPorts int            `json:"unlisted_ports,omitempty"`
	Locks         []string       `json:"locks,omitzero"`
	UnlistedLocks int            `json:"unlisted_locks,omitempty"`
	DeletedFiles  *DeletedFiles  `json:"deleted_files,omitempty"`
	// Directory is the first working directory in the tree that is deleted, or else that of the root.
	Directory *Directory `json:"directory,omitempty"`
	// Partial says that some members were read and others were not, so the tree may hold more.
	Partial bool `json:"partial,omitempty"`
}

// DeletedFiles sums up the open files that have no name any more.
type DeletedFiles struct {
	Count int    `json:"count"`
	Bytes uint64 `json:"bytes"`
}

// Directory is a working directory. Path is empty if it is hidden, or too deep to read.
type Directory struct {
	Path    string `json:"path,omitempty"`
	Deleted bool   `json:"deleted"`
}

// lines describes, for a person, each part that is known and not empty.
func (h *Holds) lines() (lines []string) {
	list := func(title string, entries []string, unlisted int) {
		if unlisted > 0 {
			entries = append(entries[:len(entries):len(entries)], fmt.Sprintf("%d not listed", unlisted))
		}
		if len(entries) > 0 {
			lines = append(lines, title+": "+strings.Join(entries, ", "))
		}
	}
	list("ports", portNames(h.Ports), h.UnlistedPorts)
	list("locks", h.Locks, h.UnlistedLocks)
	if files := fact.OrZero(h.DeletedFiles); files.Count > 0 {
		lines = append(lines, fmt.Sprintf("deleted files: %d (%s)", files.Count, size(&files.Bytes)))
	}
	switch dir := fact.OrZero(h.Directory); {
	case dir.Deleted:
		lines = append(lines, strings.TrimSpace("directory: "+dir.Path)+" (deleted)")
	case dir.Path != "":
		lines = append(lines, "directory: "+dir.Path)
	}
	if h.Partial {
		lines = append(lines, "it may hold more: some of its processes could not be read")
	}
	return lines
}

func portNames(ports []outcome.Port) (names []string) {
	for _, p := range ports {
		names = append(names, p.String())
	}
	return names
}
