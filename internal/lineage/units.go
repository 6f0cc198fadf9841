package lineage

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// launchWindow is how long after its main process a unit may launch helpers that belong to it.
const launchWindow = 10 * time.Second

// Service is what systemd says of a service.
type Service struct {
	Status ServiceStatus
	// Asked is when it was asked. The pids are those of processes that had started by then.
	Asked               time.Time
	MainPID, ControlPID int
	// Lead is how long the service had been starting when it got its main process, or without one,
	// when it became active.
	Lead time.Duration
}

// ServiceStatus says how far a Service can be relied on.
type ServiceStatus uint8

// The statuses.
const (
	Unanswerable ServiceStatus = iota // systemd cannot be reached
	Pending                           // the first question is on its way
	Changing                          // it is starting, reloading or stopping
	Active
	Stopped
)

// unit is a systemd unit, with those of its processes whose parent is the manager: the ones that the
// manager started, and the ones that it adopted.
type unit struct {
	cgroup string
	held   []int
	// system says that the manager is pid 1, the only one that can be asked.
	system bool
}

func (u *unit) name() string { return Linux.base(u.cgroup) }

// unitCgroup cuts a cgroup path after its innermost unit. It returns "" if there is none.
func unitCgroup(path string) string {
	for ; strings.Contains(path, "/"); path = path[:strings.LastIndexByte(path, '/')] {
		for _, suffix := range []string{".service", ".scope", ".socket", ".mount"} {
			if strings.HasSuffix(path, suffix) {
				return path
			}
		}
	}
	return ""
}

// isLoginScope reports whether a unit holds a login or a terminal tab. Nothing in it is the manager's.
func isLoginScope(name string) bool {
	return strings.HasSuffix(name, ".scope") && slices.ContainsFunc([]string{"session-", "vte-spawn-", "ptyxis-spawn-", "tmux-spawn-"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// judgeUnits adds the processes that systemd only adopted, and clears those that a unit accounts for.
func (p *pass) judgeUnits(found suspects) {
	for _, u := range p.units(found) {
		ruling := p.rule(u, found)
		for _, row := range u.held {
			r := p.records[row]
			switch verdict := ruling(row); {
			case verdict == yes || r.underCreator():
				delete(found, row)
			case verdict == maybe && r.evidence == "":
				delete(found, row)
			case found[row] == "":
				found[row] = Unit
			}
		}
	}
}

// units groups the children of every systemd manager by their unit.
func (p *pass) units(found suspects) map[string]*unit {
	var held []int
	for row := range p.rows {
		// An init that cannot be seen may be systemd.
		parent := p.Parent(row)
		if (parent == None && p.rows[row].PPID == 1 || parent != None && p.mayManage(parent)) && p.eligible(row) {
			held = append(held, row)
		}
	}
	p.fetch(held, snapshot.FieldCgroup)

	units := map[string]*unit{}
	for _, row := range held {
		r := p.records[row]
		if !r.facts.Known.Has(snapshot.FieldCgroup) { // it may be a main process, so the last ruling stands
			if delete(found, row); r.evidence != "" {
				found[row] = r.evidence
			}
			continue
		}
		if cgroup := unitCgroup(r.facts.Cgroup); cgroup != "" {
			if units[cgroup] == nil {
				units[cgroup] = &unit{cgroup: cgroup, system: p.rows[row].PPID == 1}
			}
			units[cgroup].held = append(units[cgroup].held, row)
		}
	}
	return units
}

func (p *pass) mayManage(row int) bool {
	return p.rows[row].Name == "systemd" || p.rows[row].PID == 1 && p.rows[row].State == snapshot.Unverifiable
}

// ruling says whether a unit accounts for a row. With maybe, the last census's ruling stands.
type ruling func(row int) answer

func always(a answer) ruling { return func(int) answer { return a } }

func (p *pass) rule(u *unit, found suspects) ruling {
	switch name := u.name(); {
	case name == "init.scope": // a manager and its own helpers
		return always(yes)
	case isLoginScope(name):
		return always(no)
	case strings.HasSuffix(name, ".scope"):
		return p.ruleByOldest(p.scopeMembers(u), nil, 0)
	case len(u.held) == 1 && found[u.held[0]] == "" && p.records[u.held[0]].evidence == "":
		return always(yes) // as most services look: nothing to ask about
	case u.system && strings.HasSuffix(name, ".service"):
		return p.ruleByService(u, found)
	default:
		return p.ruleByOldest(u.held, found, 0)
	}
}

// scopeMembers lists who may be the first process of a scope, which is seldom the manager's child.
func (p *pass) scopeMembers(u *unit) []int {
	members := slices.Clone(u.held)
	pids, _ := p.host.Cgroup(u.cgroup) // the rows in hand will do
	for _, pid := range pids {
		if row, listed := p.Census.Index(pid); listed && p.rows[row].State == snapshot.Alive {
			members = append(members, row)
		}
	}
	// What outlives a long-time parent is no first process, unless the scope was made for it.
	return slices.DeleteFunc(members, func(row int) bool {
		return p.records[row].livedLong() && !strings.HasPrefix(u.name(), "run-") && !strings.HasSuffix(u.name(), "-"+strconv.Itoa(p.rows[row].PID)+".scope")
	})
}

func (p *pass) ruleByService(u *unit, found suspects) ruling {
	var newest time.Time
	for _, row := range u.held {
		if start := p.rows[row].StartTime; start.After(newest) {
			newest = start
		}
	}
	service := p.host.Service(u.name(), newest)
	main, alive := p.rowAsOf(service.MainPID, service.Asked)

	rule := always(no)
	switch {
	case service.Status == Unanswerable:
		return p.ruleByOldest(u.held, found, 0)
	case service.Status == Pending:
		return always(maybe)
	case alive:
		p.records[main].main = true
		rule = func(row int) answer {
			return answerOf(p.rows[row].PID == service.ControlPID || p.startedWithin(row, p.rows[main].StartTime, service.Lead, launchWindow))
		}
	case service.MainPID != 0 || service.Status == Changing:
		p.host.Service(u.name(), p.now)
		return p.ruleBetweenMains(u, found)
	case service.Status == Active:
		rule = p.ruleByOldest(u.held, found, service.Lead)
	}
	return func(row int) answer {
		// What started after the question may be a control process, or a new main one.
		if p.rows[row].StartTime.After(service.Asked) && (!alive || found[row] == "") {
			return maybe
		}
		return rule(row)
	}
}

// ruleBetweenMains serves while the answer names no live main process, which in a crash loop is always.
// It accuses only what lost its parent and is far older than a process that the manager started.
func (p *pass) ruleBetweenMains(u *unit, found suspects) ruling {
	started := p.oldest(u.held, found)
	return func(row int) answer {
		if started != None && found[started] == "" && found[row] != "" && p.rows[started].StartTime.Sub(p.rows[row].StartTime) > launchWindow {
			return no
		}
		return maybe
	}
}

// ruleByOldest takes the oldest process for the main one. lead widens the window for a slow start.
func (p *pass) ruleByOldest(members []int, found suspects, lead time.Duration) ruling {
	main := p.oldest(members, found)
	if main != None {
		p.records[main].main = true
	}
	return func(row int) answer {
		r := p.records[row]
		before := launchWindow
		if r.livedLong() || r.evidence != "" {
			before = 0 // if it is the older, it is left over from an earlier run
		}
		return answerOf(main != None && p.startedWithin(row, p.rows[main].StartTime, before, launchWindow+lead))
	}
}

// oldest prefers rows that are under no suspicion. It passes over known orphans, or a leak would
// become the main process by outliving it.
func (p *pass) oldest(rows []int, found suspects) int {
	best := None
	for _, row := range rows {
		switch {
		case p.records[row].evidence != "":
		case best == None:
			best = row
		case (found[row] == "") != (found[best] == ""):
			if found[row] == "" {
				best = row
			}
		case p.rows[row].Start < p.rows[best].Start:
			best = row
		}
	}
	return best
}

// rowAsOf finds the live process that had a pid at a given time.
func (p *pass) rowAsOf(pid int, then time.Time) (int, bool) {
	row, listed := p.Census.Index(pid)
	return row, listed && p.rows[row].State == snapshot.Alive && !p.rows[row].StartTime.After(then)
}

func (p *pass) startedWithin(row int, of time.Time, before, after time.Duration) bool {
	const tick = 10 * time.Millisecond // start times are no finer
	offset := p.rows[row].StartTime.Sub(of)
	return -before-tick <= offset && offset <= after
}
