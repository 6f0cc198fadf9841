package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/summary"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/outcome"
)

// memberRow is one row of the table of run and stop: a process, and the processes like it that are folded into it.
type memberRow struct {
	outcome.Member
	count    int
	children []*memberRow
}

// memberTrees links the members to their parents, and folds the rows. A parent must come before its children.
func memberTrees(members []outcome.Member) []*memberRow {
	top, byPID := &memberRow{}, map[int]*memberRow{}
	for _, m := range members {
		row, parent := &memberRow{Member: m, count: 1}, cmp.Or(byPID[fact.OrZero(m.PPID)], top)
		parent.children, byPID[m.PID] = append(parent.children, row), row
	}
	top.fold()
	return top.children
}

// likeness is equal for the rows that run the same program, and had the same outcome.
func (r *memberRow) likeness() string {
	return fmt.Sprintf("%q %s", fact.OrZero(r.Program), r.Outcome)
}

// fold merges two or more descendants that run a row's own program into that row, as the processes of a browser do. It
// then merges the childless children that show the same facts, as the workers of a pool do.
func (r *memberRow) fold() {
	if same, others := r.splitDescendants(); len(same)+1 >= foldFrom {
		r.children = others
		r.absorb(same)
	}
	facts := func(c *memberRow) string {
		return fmt.Sprintf("%s %q %q %q %v", c.likeness(), c.Detail, c.Directory, c.Cmdline, c.Ports)
	}
	alike := map[string][]*memberRow{}
	for _, c := range r.children {
		if len(c.children) == 0 && c.Program != nil {
			alike[facts(c)] = append(alike[facts(c)], c)
		}
		c.fold()
	}
	for _, group := range alike {
		if len(group) >= foldFrom {
			group[0].absorb(group[1:])
		}
	}
	r.children = slices.DeleteFunc(r.children, func(c *memberRow) bool { return c.count == 0 })
}

// splitDescendants returns the descendants that are like the row, and the other children of the row and of those.
func (r *memberRow) splitDescendants() (same, others []*memberRow) {
	for queue := slices.Clone(r.children); len(queue) > 0; queue = queue[1:] {
		if c := queue[0]; c.likeness() == r.likeness() {
			same, queue = append(same, c), append(queue, c.children...)
		} else {
			others = append(others, c)
		}
	}
	return same, others
}

func (r *memberRow) absorb(rows []*memberRow) {
	for _, other := range rows {
		r.count, other.count = r.count+other.count, 0
		if r.ResidentBytes != nil {
			r.ResidentBytes = new(*r.ResidentBytes + fact.OrZero(other.ResidentBytes))
		}
		for _, port := range other.Ports {
			if !slices.Contains(r.Ports, port) {
				r.Ports = append(slices.Clip(r.Ports), port)
			}
		}
	}
}

// lines returns the row's program, and then the facts that identify the process.
func (r *memberRow) lines(parent *memberRow) []string {
	lines := []string{cmp.Or(fact.OrZero(r.Program), summary.Unknown)}
	if r.count > 1 {
		lines[0] = fmt.Sprintf("%d × %s", r.count, lines[0])
	}
	if r.Detail != "" {
		lines[0] += " (" + r.Detail + ")"
	}
	if r.Cmdline != "" {
		lines = append(lines, "  command: "+r.Cmdline)
	}
	if r.Directory != "" && r.Directory != parent.Directory {
		lines = append(lines, "  directory: "+r.Directory)
	}
	if ports := portNames(r.Ports); len(ports) > 0 {
		lines = append(lines, "  ports: "+strings.Join(ports, ", "))
	}
	return lines
}

// writeMembers writes a table of the members, with each child indented under its parent.
func writeMembers(out *bytes.Buffer, members []outcome.Member) {
	if len(members) == 0 {
		return
	}
	identityWidth, outcomeWidth := len("IDENTITY"), len("OUTCOME")
	for _, m := range members {
		identityWidth, outcomeWidth = max(identityWidth, len(m.Identity.String())), max(outcomeWidth, len(m.Outcome))
	}
	line := func(result outcome.Outcome, identity, age, memory, text string) {
		fmt.Fprintf(out, "%-*s  %-*s %7s %9s  %s\n", outcomeWidth, result, identityWidth, identity, age, memory, Printable(text))
	}
	line("OUTCOME", "IDENTITY", "AGE", "MEMORY", "PROGRAM")

	var write func(parent *memberRow, indent, branch string)
	write = func(parent *memberRow, indent, branch string) {
		for _, r := range parent.children {
			lines, below := r.lines(parent), indent+strings.Repeat(" ", len([]rune(branch)))
			found := fact.OrZero(r.Started).Add(time.Duration(fact.OrZero(r.AgeSeconds) * float64(time.Second)))
			line(r.Outcome, cmp.Or(r.Identity.String(), strconv.Itoa(r.PID)), age(r.Started, found), size(r.ResidentBytes), indent+branch+lines[0])
			for _, fact := range lines[1:] {
				line("", "", "", "", below+fact)
			}
			write(r, below, "└─ ")
		}
	}
	write(&memberRow{children: memberTrees(members)}, "", "")
}

func writeRemarks(out *bytes.Buffer, r outcome.Remarks, prefix string) {
	for _, problem := range r.Problems {
		fmt.Fprintf(out, "%scould not tell: %s\n", prefix, Printable(problem))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(out, "%snote: %s\n", prefix, Printable(note))
	}
}

func countOfProcesses(n int) string {
	if n == 1 {
		return "1 process"
	}
	return fmt.Sprintf("%d processes", n)
}
