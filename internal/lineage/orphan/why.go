package orphan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Why says how the tree lost its parent, and why it has its kind, in words for an operator.
func (t *Tree) Why() string {
	loss := evidenceInWords[t.Evidence]
	if t.FormerParent.Name != "" {
		loss = fmt.Sprintf("its parent, %s, %s", t.FormerParent.Describe(t.FormerParent.Name), t.ParentEnd.InWords(t.traits))
	} else if t.ParentEnd.Status != nil {
		loss = fmt.Sprintf("its parent, pid %d, %s", t.FormerParent.PID, t.ParentEnd.InWords(t.traits))
	}
	switch f := &t.facts; {
	case t.Kind == Unverifiable:
		return loss + ", and " + unknownInWords(f, t.sign)
	case t.Kind == Detached:
		return loss + ", and " + excuseInWords(f)
	case t.Harm != "":
		return loss + ", and " + t.harm
	case t.sign == IsWorker:
		return loss + ", and it is known to be a worker, which is of no use without its parent"
	case t.sign == IsWatched:
		return loss + ", and it belongs to a watched tree"
	case f.parentKilled() == fact.Yes && t.sign == ParentFailed:
		return loss
	case f.cutOff() == fact.Yes:
		return fmt.Sprintf("%s, and its output goes to a %s whose other end is closed", loss, t.stdout)
	case t.sign == ParentFailed && !t.traits.Unix:
		return loss + ", and it is a console program"
	default:
		return loss + ", and nothing shows that it was meant to stay"
	}
}

// describeHarm names no file, because a client that is not trusted may read the result.
func (s *suspect) describeHarm() string {
	switch s.verdict.Sign {
	case IsBlocking:
		held, starter := "a lock", "its watched tree"
		if ports := s.holding.ports; len(ports) > 0 && (s.facts.InheritedPort == fact.Yes || s.facts.InheritedLock != fact.Yes) {
			port := ports[max(0, slices.IndexFunc(ports, func(p snapshot.Port) bool { return p.Inherited }))]
			held = fmt.Sprint(strings.ToUpper(port.Protocol), " port ", port.Address.Port())
		}
		if left := s.leftBy(); s.facts.TreeFails != fact.Yes {
			starter = left.Describe(left.Name)
		}
		return fmt.Sprintf("it holds %s, while %s has since failed to start at least three times", held, starter)
	case IsSuperseded:
		if s.replacedBy == nil { // its row could not be read, and its last verdict stands
			return "a later run of its launcher has started the same command again"
		}
		return fmt.Sprintf("a later run of %s has started the same command again, as pid %d", s.launcher.Describe(s.launcher.Name), s.replacedBy.Identity().PID)
	case LostItsDirectory:
		return "its working directory is deleted"
	case IsUnreachable:
		return "the sockets that it listens on are deleted, so no client can reach it"
	default:
		return ""
	}
}

// phrase is a fact, and the words for it.
type phrase struct {
	answer fact.Answer
	words  string
}

// firstPhrase returns the words of the first phrase that has the wanted answer.
func firstPhrase(want fact.Answer, otherwise string, phrases []phrase) string {
	if at := slices.IndexFunc(phrases, func(p phrase) bool { return p.answer == want }); at >= 0 {
		return phrases[at].words
	}
	return otherwise
}

func excuseInWords(f *Facts) string {
	parentFinished := fact.Not(fact.Any(f.parentKilled(), f.ParentErred, f.ParentHungUp))
	return firstPhrase(fact.Yes, "nothing shows that it was left by mistake", []phrase{
		{f.isDaemon(), "it is known to be a daemon"},
		{f.Nohup, "it was started with nohup"},
		{fact.Any(f.HasDisplay, f.WindowsGUI), "it is a graphical program, which someone may be using"},
		{f.hasUser(), "it is a server that has a client"},
		{f.ShellJob, "it was a background job of that shell"},
		{f.serves(), "it is a server that still listens"},
		{f.OwnSession, "it has a session of its own, as a daemon does"},
		{fact.All(f.Successor, f.LongOverlap), "it has taken over from that parent, as after a live upgrade"},
		{fact.All(parentFinished, fact.Any(f.ParentShell, fact.Not(f.LongOverlap))), "that parent was only there to start it"},
	})
}

func unknownInWords(f *Facts, sign Sign) string {
	question := "whether it was meant to stay"
	switch sign {
	case NoSign:
		question = "whether a rule lets it stay"
	case IsBlocking, IsSuperseded, LostItsDirectory, IsUnreachable:
		question = "whether anything still uses it"
	case IsCutOff, WorkedUnderParent:
		question = firstPhrase(fact.Unknown, question, []phrase{
			{fact.Any(f.PipeClosed, f.TerminalClosed), "whether anything still reads its output"},
			{f.cutOff(), "whether it was disowned"},
			{f.Nohup, "whether it was started with nohup"},
			{f.hasUser(), "whether it serves a port or a display"},
			{f.ParentStopped, "whether that parent was told to stop"},
		})
	default:
		question = firstPhrase(fact.Unknown, question, []phrase{
			{f.WindowsGUI, "whether it is a console program"},
			{f.Nohup, "whether it was started with nohup"},
			{f.hasUser(), "whether anything still uses it"},
		})
	}
	return question + " could not be checked"
}
