package report

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/summary"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/watch"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

const (
	// maxIndent limits the indentation.
	// Otherwise the output for a very deep chain would grow with the square of its length.
	maxIndent = 32
	// maxPIDs is how many of its pids a folded line names.
	maxPIDs = 6
	columns = "%7s %7s %9s  "
)

// colour is the parameter of a terminal's SGR sequence.
type colour string

const (
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	yellow colour = "33"
	purple colour = "35"
)

// treeWriter writes a census for a person. Each text of the document passes through paint.
type treeWriter struct {
	bytes.Buffer
	*Census
	coloured bool
	rootOf   map[int][]string // by the pid of a root, the names of its watched trees
}

// Tree draws the census as a text tree, with a summary below it.
func (c *Census) Tree(coloured bool) []byte {
	w := &treeWriter{Census: c, coloured: coloured, rootOf: map[int][]string{}}
	for _, tree := range c.Trees {
		for _, pid := range tree.Roots {
			w.rootOf[pid] = append(w.rootOf[pid], tree.Name)
		}
	}
	if len(c.Processes) == 0 {
		w.println("No process matches.")
	} else {
		w.println(w.paint(bold, fmt.Sprintf(columns+"PROCESS", "PID", "AGE", "MEMORY")))
		w.forest()
	}
	w.summary()
	return w.Bytes()
}

func (w *treeWriter) println(parts ...string) { w.WriteString(strings.Join(parts, "") + "\n") }

func (w *treeWriter) paint(c colour, text string) string {
	text = Printable(text)
	if w.coloured && c != "" && text != "" {
		return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
	}
	return text
}

func (w *treeWriter) forest() {
	branches := outline(w.Processes, w.marks)
	var rails []string // for each ancestor, the text that it adds to the margin of the lines below it
	for i, b := range branches {
		fork, rail := "├─ ", "│  "
		if b.depth == 0 {
			fork, rail = "", ""
		} else if b.last {
			fork, rail = "└─ ", "   "
		}
		margin := strings.Join(rails[:min(b.depth, maxIndent)], "")
		if b.depth > maxIndent {
			fork = fmt.Sprintf("(depth %d) ", b.depth)
		}
		rails = append(rails[:b.depth], rail)
		w.println(w.figures(b.processes), w.paint(faint, margin+fork), w.label(b.processes))

		if root := b.processes[0]; root.Orphan != nil {
			stem := "   "
			if i+1 < len(branches) && branches[i+1].depth > b.depth {
				stem = "│  "
			}
			for _, note := range orphanNotes(root) {
				w.println(fmt.Sprintf(columns, "", "", ""), w.paint(faint, margin+rail+stem+note))
			}
		}
	}
}

// figures returns the pid, age and memory columns. A folded line shows the age of its oldest process and the total memory.
func (w *treeWriter) figures(group []*Process) string {
	var oldest *time.Time
	var resident *uint64
	for _, p := range group {
		resident = add(resident, p.ResidentBytes)
		if oldest == nil || p.Started != nil && p.Started.Before(*oldest) {
			oldest = p.Started
		}
	}
	return fmt.Sprintf(columns, strconv.Itoa(group[0].PID), age(oldest, w.Time), size(resident))
}

func (w *treeWriter) label(group []*Process) string {
	p, name := group[0], summary.Unknown
	if known := cmp.Or(p.Program, p.Name); known != nil {
		name = *known
	}
	if len(group) > 1 && p.Kernel {
		return w.paint(faint, fmt.Sprintf("%d kernel threads", len(group)))
	}
	label := w.paint("", name)
	if len(group) > 1 {
		label = fmt.Sprintf("%d × %s %s", len(group), label, w.paint(faint, pidList(group, w.Cmdlines)))
	}
	label += w.marks(p)
	if fact.OrZero(p.Cmdline) != "" {
		label += "  " + w.paint(faint, *p.Cmdline)
	}
	if p.CmdlineCut {
		label += " " + w.paint(yellow, "[cut]")
	}
	return label
}

// pidList names all the pids only with whole. That is for a view with command lines, whose lines are long anyway.
func pidList(group []*Process, whole bool) string {
	var pids []string
	for _, p := range group {
		if len(pids) == maxPIDs && !whole {
			pids = append(pids, fmt.Sprintf("and %d more", len(group)-maxPIDs))
			break
		}
		pids = append(pids, strconv.Itoa(p.PID))
	}
	return "(" + strings.Join(pids, " ") + ")"
}

// marks returns the bracketed notes of a process, such as [zombie].
func (w *treeWriter) marks(p *Process) (marks string) {
	mark := func(c colour, text string) { marks += " " + w.paint(c, "["+text+"]") }
	switch {
	case p.is(snapshot.Zombie):
		mark(purple, "zombie")
	case p.is(snapshot.Unverifiable):
		mark(yellow, "unverifiable: "+p.Reason)
	case !p.StuckSince.IsZero():
		mark(yellow, p.Activity+" for "+age(&p.StuckSince, w.Time))
	case p.Activity == snapshot.ActivityStopped.String() || p.Activity == snapshot.ActivityBlocked.String() || p.Activity == snapshot.ActivityLeaderless.String():
		mark(yellow, p.Activity)
	}
	for _, holder := range p.Holders {
		mark(red, fmt.Sprintf("held by %d %s", holder.PID, cmp.Or(holder.Program, holder.Name)))
	}
	if f := p.Orphan; f != nil {
		c, text := yellow, fmt.Sprintf("orphan: %s, evidence %s", f.Kind, f.Evidence)
		if f.Kind == orphan.Abandoned {
			c = red
		}
		if f.FormerParent != nil {
			text += strings.TrimSuffix(fmt.Sprintf(", former parent %d %s", f.FormerParent.PID, f.FormerParent.Name), " ")
		}
		mark(c, text)
		if f.Harm != "" {
			mark(red, string(f.Harm))
		}
	}
	if p.Spared != "" {
		mark(bold, "spared")
	}
	for _, tree := range w.rootOf[p.PID] {
		mark(bold, "root of "+tree)
	}
	return marks
}

func (w *treeWriter) summary() {
	n := w.Counts
	fmt.Fprintf(w, "\n%d alive, %d zombie, %d omitted, %d unverifiable", n.Alive, n.Zombie, n.Omitted, n.Unverifiable)
	if w.UnlistedZombies > 0 {
		fmt.Fprintf(w, "; %d of the zombies are not listed", w.UnlistedZombies)
	}
	if len(w.Processes) < n.Alive+n.Zombie+n.Unverifiable-w.UnlistedZombies {
		fmt.Fprintf(w, "; %d selected", len(w.Processes))
	}
	w.println()
	for _, tree := range w.Trees {
		c, text := red, fmt.Sprintf("watched tree %s: %s", tree.Name, tree.Verdict)
		if tree.Verdict == watch.Alive {
			c = ""
		}
		if tree.Problem != "" {
			text += " (" + tree.Problem + ")"
		}
		w.println(w.paint(c, text))
	}
	for _, r := range w.Restricted {
		w.println(w.paint(yellow, r.Warning()))
	}
}

func age(start *time.Time, now time.Time) string {
	if start == nil {
		return "-"
	}
	return span(now.Sub(*start))
}

// span gives the two largest units of a duration.
func span(d time.Duration) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch s := int(max(d, 0) / time.Second); {
	case s < minute:
		return fmt.Sprintf("%ds", s)
	case s < hour:
		return fmt.Sprintf("%dm%02ds", s/minute, s%minute)
	case s < day:
		return fmt.Sprintf("%dh%02dm", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%dd%02dh", s/day, s%day/hour)
	}
}

func size(bytes *uint64) string {
	if bytes == nil {
		return "-"
	}
	value, unit := float64(*bytes), 0
	for ; value >= 999.95; unit++ {
		value /= 1024
	}
	if unit == 0 {
		return fmt.Sprintf("%d B", *bytes)
	}
	return fmt.Sprintf("%.1f %ciB", value, " KMGTPE"[unit])
}
