package main

import (
	"fmt"
	"math"
)

// results holds costs by scene and contender.
type results map[string]map[string]cost

func (r results) printTable() {
	header, rule := "| CPU for one pass (peak RSS) |", "|---|"
	for _, s := range scenes {
		header, rule = header+" "+s.title+" |", rule+"--:|"
	}
	fmt.Printf("\n%s\n%s\n", header, rule)
	for _, name := range []string{bareIterator, withBPF, bareLoop, procfs, nodeExporter, processExporter} {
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
	// Growth is linear if the exporter keeps pace with the bare loop, which can only be.
	row("procfs ÷ bare loop at 30,000", ratio(huge, procfs, bareLoop), 1.25, true)
	return met
}
