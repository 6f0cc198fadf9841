package report

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/summary"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// maxUses is how many uses of one holder the text lists. The JSON has all.
const maxUses = 8

// paragraph is the text about one holder, or about several that differ only in their pids and figures.
type paragraph struct {
	processes []*Process
	facts     []string
}

// Text writes the search for a person.
func (s *Search) Text() []byte {
	lines := []string{s.headline()}
	for _, p := range s.paragraphs() {
		lines = append(append(lines, "", s.title(p.processes)), p.facts...)
	}
	if len(s.Unclaimed) > 0 && s.Port == 0 {
		lines = append(append(lines, "", "Other file systems are mounted below it:"), s.listUses("mount", s.Unclaimed)...)
	} else if len(s.Unclaimed) > 0 {
		lines = append(append(lines, "", "No process was found for:"), s.listUses("socket", s.Unclaimed)...)
	}
	if caveats := s.caveats(); len(caveats) > 0 {
		lines = append(append(lines, ""), caveats...)
	}
	var text []byte
	for _, line := range lines {
		text = append(text, Printable(line)+"\n"...)
	}
	return text
}

func (s *Search) headline() string {
	subject := s.Path
	if s.Port != 0 {
		subject = fmt.Sprint("port ", s.Port)
	} else if s.PathMissing {
		subject += " (which does not exist)"
	}
	switch {
	case len(s.Holders) == 1:
		return "1 process holds " + subject + "."
	case len(s.Holders) > 1:
		return countOfProcesses(len(s.Holders)) + " hold " + subject + "."
	case s.Verdict == SearchHeld && s.Port == 0:
		return subject + " is in use, but no process was found that holds it."
	case s.Verdict == SearchHeld:
		return fmt.Sprintf("Port %d is in use, but its holder could not be found.", s.Port)
	case s.Verdict == SearchUnknown:
		return "Could not tell whether a process holds " + subject + "."
	case s.Port == 0 && slices.Contains(s.Restricted, PIDNamespace):
		return "No process in this pid namespace holds " + subject + "."
	default:
		return "No process holds " + subject + "."
	}
}

func (s *Search) paragraphs() (all []*paragraph) {
	alike := map[[2]string]*paragraph{}
	for i := range s.Holders {
		h := &s.Holders[i]
		facts := s.facts(h)
		key := [2]string{programOf(&h.Process), strings.Join(facts, "\x00")}
		if alike[key] == nil {
			alike[key] = &paragraph{facts: facts}
			all = append(all, alike[key])
		}
		alike[key].processes = append(alike[key].processes, &h.Process)
	}
	return all
}

func programOf(p *Process) string { return cmp.Or(fact.OrZero(p.Program), summary.Unknown) }

func (s *Search) title(group []*Process) string {
	p := group[0]
	if len(group) > 1 {
		return fmt.Sprintf("%d × %s %s", len(group), programOf(p), pidList(group, true))
	}
	return fmt.Sprintf("%s (pid %d, identity %s, age %s)", programOf(p), p.PID, cmp.Or(fact.OrZero(p.Identity), "-"), age(p.Started, s.Time))
}

func labelled(label, text string) string { return fmt.Sprintf("  %-11s %s", label, text) }

func (s *Search) facts(h *SearchHolder) []string {
	facts := s.listUses("holds", h.Uses)
	add := func(label, text string) {
		if text != "" {
			facts = append(facts, labelled(label, text))
		}
	}
	add("command", fact.OrZero(h.Process.Cmdline))
	add("user", fact.OrZero(h.Process.User))
	if o := h.Process.Owner; o.Kind != owner.User && o.Kind != owner.Unknown {
		add("owner", fmt.Sprint(o.Kind, " ", o.Name))
	}
	add("ancestors", chain(h.Ancestors))
	add("leak", h.leakText())
	if f := h.Orphan; f != nil {
		add("why", f.Why)
		add("doubt", f.Doubt)
		add("spared", h.Process.Spared)
		add("started by", chain(f.starters()))
	}
	return facts
}

func (h *SearchHolder) leakText() string {
	switch {
	case h.Leak == LeakNo && h.Orphan == nil:
		return "no: the exporter does not list it as an orphan"
	case h.Leak == LeakUnknown && h.Orphan == nil:
		return "unknown: the exporter cannot read every process"
	case h.Orphan == nil:
		return ""
	case h.Process.OrphanRoot == h.Process.PID:
		return fmt.Sprintf("%s: it is an orphan, and %s", h.Leak, h.Orphan.Kind)
	default:
		return fmt.Sprintf("%s: its ancestor %d is an orphan, and %s", h.Leak, h.Process.OrphanRoot, h.Orphan.Kind)
	}
}

// starters lists the former parent of an orphan, and then that parent's ancestors.
func (f *Finding) starters() []Relative {
	if f.FormerParent == nil || len(f.Ancestors) > 0 && f.Ancestors[0].PID == f.FormerParent.PID {
		return f.Ancestors
	}
	return append([]Relative{*f.FormerParent}, f.Ancestors...)
}

// chain names each relative before its parent.
func chain(relatives []Relative) string {
	names := make([]string, len(relatives))
	for i, r := range relatives {
		names[i] = fmt.Sprintf("%s (%d)", cmp.Or(r.Program, r.Name, summary.Unknown), r.PID)
	}
	return strings.Join(names, " < ")
}

func (s *Search) listUses(label string, uses []Use) (lines []string) {
	for i, use := range uses {
		if i == maxUses {
			return append(lines, labelled("", fmt.Sprintf("and %d more; --format=json lists all", len(uses)-i)))
		}
		lines, label = append(lines, labelled(label, s.useText(use))), ""
	}
	return lines
}

var useWords = map[snapshot.UseKind]string{
	snapshot.UseListening: "listening", snapshot.UseConnection: "connected", snapshot.UseBound: "bound, not listening",
	snapshot.UseClosing: "closed, and the kernel will soon free it", snapshot.UseDirectory: "working directory",
	snapshot.UseExecutable: "executable", snapshot.UseFile: "open", snapshot.UseLock: "open and locked", snapshot.UseMapped: "mapped into memory",
	snapshot.UseRoot: "root directory", snapshot.UseSocket: "Unix socket", snapshot.UseMount: "mount point",
}

func (s *Search) useText(use Use) string {
	text := use.Path
	if use.Protocol != "" {
		text = fmt.Sprint(use.Protocol, " ", netip.AddrPortFrom(use.Address, s.Port))
	}
	text += ", " + useWords[use.Kind]
	if use.Deleted {
		text += ", deleted"
	}
	if use.Count > 1 {
		text += fmt.Sprintf(" (%d times)", use.Count)
	}
	if use.User != "" {
		text += ", made by user " + use.User
	}
	if use.BoundBy != 0 {
		text += fmt.Sprintf(", bound by pid %d, which has ended; a child may have inherited the socket", use.BoundBy)
	}
	return text
}

func (s *Search) caveats() (lines []string) {
	if s.Unread > 0 {
		lines = append(lines, fmt.Sprintf("could not look into %s; those of other users need root or an administrator", countOfProcesses(s.Unread)))
	}
	lines = append(lines, s.Problems...)
	for _, r := range s.Restricted {
		lines = append(lines, r.Warning())
	}
	return lines
}
