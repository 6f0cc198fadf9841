package snapshot

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Census is every process that the system listed at one time. Its rows share no memory with its Reader.
type Census struct {
	// Time is when the last row had been read. No StartTime is later.
	Time time.Time
	// Processes is sorted by pid.
	Processes []Process
	// Omitted counts the processes that were listed, then proven gone before their row was complete.
	Omitted int
	// Self is the caller's pid in this census. It differs from os.Getpid, or is 0, when the census
	// is of another pid namespace.
	Self int
	// PIDLimit is how many pids the system can allocate, or 0 if that is not known.
	PIDLimit int
	// UserPIDs counts the processes of each user. It is set on macOS, which has a limit for each user.
	UserPIDs []UserPIDs
	// HidePID says that the hidepid mount option keeps some processes off the list.
	HidePID bool
	// PIDNamespace says that the list covers one pid namespace and not the whole host.
	PIDNamespace bool

	// ZombiesCut says that some zombies may have no row. On Windows a census lists the oldest [MaxZombieRows],
	// and limits the time in which it looks for them. UnlistedZombies counts the others that it saw in that time.
	ZombiesCut      bool
	UnlistedZombies int
	// FindHolders is set on Windows. It returns the processes that hold the zombies of this census open. Finding them needs
	// a search of every handle on the host. FindHolders starts that search in the background if one is due, waits until the
	// search ends or ctx is done, and then returns the latest result.
	FindHolders func(ctx context.Context) Holders `json:"-"`
}

// MaxZombieRows is the most zombies that have a row in a census of Windows, where nothing else limits their number.
const MaxZombieRows = 10_000

// MaxHolders is the most holders that are kept for one zombie.
const MaxHolders = 8

// Holders is the latest result of the search for the processes that hold zombies open.
type Holders struct {
	// ByZombie has the holders of each zombie that was searched for, oldest first. An empty list means that none
	// could be found. A holder may have ended since. The reader's own process is never listed, because it opens
	// every zombie to read it. The caller must not change the map.
	ByZombie map[Identity][]Identity
	// Searching says that a search is in progress.
	Searching bool
	// Failures counts the searches of this Reader that failed or ran out of time.
	Failures uint64
}

// UserPIDs is how many processes a real user has, and may have.
type UserPIDs struct {
	User        string // the numeric uid
	PIDs, Limit int
}

// Counts is the number of processes in each state. They sum to the pids listed and the unlisted zombies.
type Counts struct {
	Alive, Zombie, Omitted, Unverifiable int
}

// Counts counts the census by state.
func (c *Census) Counts() Counts {
	var rows [Zombie + 1]int
	for i := range c.Processes {
		rows[c.Processes[i].State]++
	}
	return Counts{Alive: rows[Alive], Zombie: rows[Zombie] + c.UnlistedZombies, Omitted: c.Omitted, Unverifiable: rows[Unverifiable]}
}

// Index returns the position of pid in Processes, and whether it has a row.
func (c *Census) Index(pid int) (int, bool) {
	low, high := 0, len(c.Processes)
	for low < high { // slices.BinarySearchFunc would copy a row at each step
		if mid := (low + high) / 2; c.Processes[mid].PID < pid {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low, low < len(c.Processes) && c.Processes[low].PID == pid
}

// Descendants returns the rows of the children of a process, of their children, and so on, each parent before its children.
// It returns nothing if the process has no row.
//
// On Linux and macOS a process gets a new parent when its parent ends, and is then no longer found. Package tree finds such
// processes too.
func (c *Census) Descendants(of Identity) []Process {
	root, listed := c.Index(of.PID)
	if !listed || of.IsZero() || c.Processes[root].Identity() != of {
		return nil
	}
	children := map[int][]int{}
	for row := range c.Processes {
		if p := &c.Processes[row]; p.Known.Has(FieldTopology) && p.PPID != 0 && row != root {
			children[p.PPID] = append(children[p.PPID], row)
		}
	}
	found := []Process{c.Processes[root]}
	for i := 0; i < len(found); i++ {
		for _, row := range children[found[i].PID] {
			if !found[i].CreatedAfter(&c.Processes[row]) { // otherwise it has only reused the pid of the child's parent
				found = append(found, c.Processes[row])
			}
		}
	}
	return found[1:]
}

// finish sets Time, limits each StartTime to Time, and sorts the rows by pid.
func (c *Census) finish(now time.Time) {
	c.Time = now.Round(0)
	sorted := true
	for i := range c.Processes {
		p := &c.Processes[i]
		if p.StartTime.After(c.Time) {
			p.StartTime = c.Time
		}
		sorted = sorted && (i == 0 || c.Processes[i-1].PID < p.PID)
	}
	if !sorted {
		slices.SortFunc(c.Processes, func(a, b Process) int { return cmp.Compare(a.PID, b.PID) })
	}
}
