package query

import (
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/pile"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
)

// describePiles gives only what the metrics give too, so every client may see it. A nil list stays nil.
func describePiles(piles []pile.Pile) []report.Pile {
	if piles == nil {
		return nil
	}
	list := make([]report.Pile, len(piles))
	for i, p := range piles {
		list[i] = report.Pile{
			Owner: p.Owner, Program: p.Program, Processes: p.Processes,
			ResidentBytes: report.Known(p.ResidentBytes, !p.MemoryUnknown), Oldest: fact.Stamp(p.Oldest),
		}
	}
	return list
}
