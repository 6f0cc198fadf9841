package monitor

import (
	"runtime"
	"strings"

	"github.com/go-kit/log/level"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// figureNames has the figures of groups that a system can deny.
var figureNames = []struct {
	figure snapshot.Figure
	name   string
}{
	{snapshot.FigureCPU, "CPU time"},
	{snapshot.FigureMemory, "memory"},
	{snapshot.FigureIO, "I/O"},
	{snapshot.FigureDescriptors, "descriptors"},
	{snapshot.FigureProportional, "proportional memory (smaps)"},
	{snapshot.FigureThreadList, "the I/O and wait channels of threads"},
}

// Denial says which figures the groups of a view lack because the system denied them, and what grants them.
// It is empty if there are none.
func Denial(view *lineage.View) string {
	if view == nil || view.Groups == nil {
		return ""
	}
	return describeDenial(view.Groups.DeniedFigures)
}

func describeDenial(denied snapshot.Figure) string {
	var names []string
	for _, f := range figureNames {
		// Only Linux has smaps and lists of threads, so no privilege grants them elsewhere.
		if denied.Has(f.figure) && (runtime.GOOS == "linux" || f.figure < snapshot.FigureProportional) {
			names = append(names, f.name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	grant := "run the exporter as root"
	if runtime.GOOS == "linux" {
		grant = "give the exporter CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH: add privileged.conf to its unit, " +
			"or run its container as root (user: '0') with those capabilities"
	}
	return "Groups lack these figures of some processes, as the system denies them: " + strings.Join(names, ", ") + ". To get them, " + grant
}

// logDenial names each denied figure once.
func (m *Monitor) logDenial(view *lineage.View) {
	if view.Groups == nil {
		return
	}
	if text := describeDenial(view.Groups.DeniedFigures &^ m.deniedFigures); text != "" {
		level.Warn(m.opts.Logger).Log("msg", text)
	}
	m.deniedFigures |= view.Groups.DeniedFigures
}
