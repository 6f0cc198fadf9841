package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// results holds costs by scene and contender.
type results map[string]map[string]cost

func (r results) printTables() {
	busy := slices.IndexFunc(scenes, func(s scene) bool { return s.running > 0 })
	r.printTable(scenes[:busy], bareIterator, withBPF, bareLoop, procfs, nodeExporter, processExporter)
	r.printTable(scenes[busy:], bareIterator, treesBPF, groupsBPF, bareLoop, unprivileged, groupsProcfs, nodeExporter, processExporter, swapBPF, swapProcfs, peerDefaults)
}

func (r results) printTable(scenes []scene, contenders ...string) {
	scenes = slices.DeleteFunc(slices.Clone(scenes), func(s scene) bool { return r[s.title] == nil })
	if len(scenes) == 0 {
		return
	}
	header, rule := "| CPU for one pass (peak RSS) |", "|---|"
	for _, s := range scenes {
		header, rule = header+" "+s.title+" |", rule+"--:|"
	}
	fmt.Printf("\n%s\n%s\n", header, rule)
	for _, name := range contenders {
		fmt.Printf("| %s |", name)
		for _, s := range scenes {
			c, measured := r[s.title][name]
			if measured {
				fmt.Printf(" %.1f ms", c.cpu.Seconds()*1000)
			}
			if c.rss > 0 {
				fmt.Printf(" (%.0f MiB)", c.rss)
			}
			fmt.Print(" |")
		}
		fmt.Println()
	}
}

// printTargets reports whether every target that could be measured was met.
func (r results) printTargets() bool {
	met := true
	fmt.Printf("\n| Target | Measured | At most | |\n|---|--:|--:|---|\n")
	row := func(what string, got, limit float64, binding bool) {
		verdict := "met"
		switch {
		case got == 0 || math.IsNaN(got) || math.IsInf(got, 0):
			return
		case got > limit && binding:
			verdict, met = "MISSED", false
		case got > limit:
			verdict = "a goal, not reached"
		}
		fmt.Printf("| %s | %.3g | %.3g | %s |\n", what, got, limit, verdict)
	}
	ratio := func(scene, ours, theirs string) float64 {
		return float64(r[scene][ours].cpu) / float64(r[scene][theirs].cpu)
	}

	for _, at := range []struct {
		scene, label string
		slack        float64
	}{{large, "", 1}, {troubled, ", troubled", 1.25}} {
		row("procfs ÷ bare loop"+at.label, ratio(at.scene, procfs, bareLoop), 1.25*at.slack, true)
		row("procfs ÷ node_exporter"+at.label, ratio(at.scene, procfs, nodeExporter), at.slack/2, true)
		row("procfs ÷ process-exporter"+at.label, ratio(at.scene, procfs, processExporter), at.slack/15, true)
		row("procfs peak RSS in MiB"+at.label, r[at.scene][procfs].rss, 40*at.slack, true)
		row("BPF ÷ bare iterator"+at.label, ratio(at.scene, withBPF, bareIterator), 1.5*at.slack, false)
		row("BPF ÷ node_exporter"+at.label, ratio(at.scene, withBPF, nodeExporter), at.slack/20, true)
		row("BPF ÷ process-exporter"+at.label, ratio(at.scene, withBPF, processExporter), at.slack/150, true)
		row("BPF peak RSS in MiB"+at.label, r[at.scene][withBPF].rss, 64*at.slack, true)
	}
	for _, t := range []struct {
		scene, ours, theirs string
		limit               float64
	}{
		{tenth, unprivileged, nodeExporter, 1.0 / 8}, {allRan, unprivileged, bareLoop, 1.35},
		{tenth, treesBPF, nodeExporter, 1.0 / 20}, {allRan, treesBPF, bareIterator, 2.5},
		{tenth, groupsProcfs, processExporter, 1.0 / 25}, {allRan, groupsProcfs, processExporter, 1.0 / 4},
		{tenth, groupsBPF, processExporter, 1.0 / 120}, {allRan, groupsBPF, processExporter, 1.0 / 80},
	} {
		ours := strings.Trim(t.ours, "*")
		row(t.scene+": "+ours+" ÷ "+t.theirs, ratio(t.scene, t.ours, t.theirs), t.limit, true)
		row(t.scene+": "+ours+", peak RSS in MiB", r[t.scene][t.ours].rss, map[bool]float64{false: 40, true: 64}[strings.HasPrefix(ours, "BPF")], true)
	}
	for _, ours := range []string{swapProcfs, swapBPF} {
		row(tenth+": "+strings.Trim(ours, "*")+" ÷ "+peerDefaults, ratio(tenth, ours, peerDefaults), 1.0/15, true)
	}
	// Growth is linear if the exporter keeps pace with the bare loop or iterator, which can only be.
	for _, pair := range [][2]string{{unprivileged, bareLoop}, {groupsProcfs, bareLoop}, {treesBPF, bareIterator}, {groupsBPF, bareIterator}} {
		growth := ratio(hugeTenth, pair[0], pair[1]) / ratio(tenth, pair[0], pair[1])
		row(strings.Trim(pair[0], "*")+": growth to 30,000, against linear", growth, 1.25, true)
	}
	return met
}
