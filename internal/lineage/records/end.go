package records

import (
	"fmt"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/program"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Life is what is known about the end of a process.
type Life uint8

// The stages of a Life. The last three are final.
const (
	Running    Life = iota // no census has missed it, and no event has reported its exit
	Overdue                // a census has missed it, and its exit event is still to come
	Exited                 // an event has reported its exit
	Vanished               // a census has missed it, and no event source covered it
	Unreported             // a census has shown its end, and its exit event was lost
)

// End is how a process ended. Each part is zero if it is not known.
type End struct {
	Time   time.Time
	Status *snapshot.Exit
	// StopSignal is the SIGTERM or SIGINT that it got shortly before it exited with a code.
	StopSignal int32
	// Killer sent the signal that ended it, or StopSignal.
	Killer      *Relative
	OutOfMemory bool
	// SignalsSeen says that StopSignal would be set if the process had been sent one.
	SignalsSeen bool
	// CopyKilledByCreator says that the process was still a copy of its creator, and that the creator killed it.
	CopyKilledByCreator fact.Answer
}

// ending is how far a process has ended.
type ending struct {
	life Life
	// The process exited between lastAlive and zombieSince. Each is in Unix nanoseconds, or 0 if no census has shown that state.
	lastAlive, zombieSince int64
	end                    *End
}

// Stopped asks whether the process exited with a code after SIGTERM or SIGINT.
func (e End) Stopped() fact.Answer {
	return fact.If(e.SignalsSeen || e.StopSignal != 0, e.StopSignal != 0)
}

// Succeeded reports whether the process is known to have exited with code 0.
func (e End) Succeeded() bool { return e.Status != nil && *e.Status == snapshot.Exit{} }

// Failed reports whether the process is known to have ended in any other way.
func (e End) Failed() bool { return e.Status != nil && !e.Succeeded() }

// InWords says how the process ended, as the rest of a sentence: "was killed by SIGKILL from bash (pid 7)".
func (e End) InWords(traits *system.Traits) string {
	from := ""
	if e.Killer != nil {
		from = fmt.Sprintf(" from %s (pid %d)", program.Name(e.Killer.Name), e.Killer.PID)
	}
	switch status := e.Status; {
	case status == nil:
		return "has ended"
	case e.OutOfMemory:
		return "was killed by the kernel for lack of memory"
	case status.Signal != 0:
		return "was killed by " + traits.SignalName(status.Signal) + from
	case e.StopSignal != 0:
		return fmt.Sprintf("exited with code %d after %s%s", status.Code, traits.SignalName(e.StopSignal), from)
	case status.Code > 0xffff: // a Windows status, which is known by its hexadecimal form
		return fmt.Sprintf("exited with code 0x%X", status.Code)
	default:
		return fmt.Sprint("exited with code ", status.Code)
	}
}

// Life returns what is known about the end of the process.
func (r *Record) Life() Life { return r.life }

// Ended reports whether an event or a census has shown that it has exited.
func (r *Record) Ended() bool { return r.life >= Exited || r.zombieSince != 0 }

// End returns how it ended. A nil Record has an End of which nothing is known.
func (r *Record) End() End {
	if r == nil || r.end == nil {
		return End{}
	}
	return *r.end
}

// trackZombie notes when an event or a census first showed a row as a zombie, and its exit status if no event gave that.
func (c *Census) trackZombie(row int) {
	process, r := &c.Processes[row], c.Records[row]
	if r.zombieSince == 0 {
		r.zombieSince = c.Time.UnixNano()
		if exited := r.End().Time; !exited.IsZero() {
			r.zombieSince = min(r.zombieSince, exited.UnixNano())
			r.lastAlive = r.zombieSince
		}
	}
	if end := r.End(); end.Status == nil && process.Known.Has(snapshot.FieldExit) {
		end.Status, end.CopyKilledByCreator = new(process.Exit), fact.If(!r.Forked(), false)
		r.end = &end
	}
	zombie := Zombie{Row: row, LastAlive: r.Started(), Since: time.Unix(0, r.zombieSince)}
	if r.lastAlive != 0 {
		zombie.LastAlive = time.Unix(0, r.lastAlive)
	}
	c.Zombies = append(c.Zombies, zombie)
}
