package report

import (
	"fmt"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
)

// Orphans is the document of the orphaned trees in one census.
type Orphans struct {
	Origin
	Time       time.Time     `json:"time"`
	Restricted []Restriction `json:"restricted"`
	Counts     Counts        `json:"counts"`
	Trees      []Tree        `json:"trees"`
	Orphans    []Orphan      `json:"orphans"`
}

// Orphan is an orphaned tree.
type Orphan struct {
	Root Process `json:"root"`
	Finding
	ResidentBytes *uint64 `json:"resident_bytes"`
	// Processes are the live members, the root first.
	Processes []Process `json:"processes"`
}

// Orphans gathers the orphaned trees whose roots the census lists.
func (c *Census) Orphans() *Orphans {
	doc := &Orphans{Origin: c.Origin, Time: c.Time, Restricted: c.Restricted, Counts: c.Counts, Trees: c.Trees, Orphans: []Orphan{}}
	position := map[int]int{}
	for _, p := range c.Processes {
		if finding := p.Orphan; finding != nil {
			p.Orphan = nil // the finding is in Orphan.Finding, and is not repeated
			position[p.PID] = len(doc.Orphans)
			doc.Orphans = append(doc.Orphans, Orphan{Root: p, Finding: *finding})
		}
		if at, ok := position[p.OrphanRoot]; ok {
			o := &doc.Orphans[at]
			o.Processes, o.ResidentBytes = append(o.Processes, p), add(o.ResidentBytes, p.ResidentBytes)
		}
	}
	return doc
}

// orphanNotes returns the lines that a text census prints under the root of an orphaned tree.
func orphanNotes(root *Process) []string {
	f := root.Orphan
	notes := []string{"why: " + f.Why}
	if f.Doubt != "" {
		notes = append(notes, "only likely: "+f.Doubt)
	}
	if f.Owner.Name != "" {
		notes = append(notes, fmt.Sprint("owner: ", f.Owner.Kind, " ", f.Owner.Name))
	}
	if root.Identity != nil {
		notes = append(notes, "identity: "+*root.Identity)
	}
	if f.CPUSeconds != nil {
		cpu := "cpu: " + span(time.Duration(*f.CPUSeconds*float64(time.Second)))
		if f.CPUCores != nil {
			cpu += fmt.Sprintf(", now %.0f%% of a core", *f.CPUCores*100)
		}
		notes = append(notes, cpu)
	}
	if f.Holds != nil {
		notes = append(notes, f.Holds.lines()...)
	}
	return notes
}

// add sums two values, of which either may be unknown. It returns nil if both are unknown.
func add(a, b *uint64) *uint64 { return Known(fact.OrZero(a)+fact.OrZero(b), a != nil || b != nil) }
