// Package outcome describes the members of a tree, and what became of each when the tree was listed or ended.
package outcome

import "slices"

// Outcome is what became of a member.
type Outcome string

// The outcomes.
const (
	Running      Outcome = "running"      // no attempt was made to end the process
	Ignored      Outcome = "ignored"      // the config or the catalogue allows the process to keep running
	Spared       Outcome = "spared"       // ending the process might harm a process that must keep running
	Ended        Outcome = "ended"        // without force
	Killed       Outcome = "killed"       // by force
	Gone         Outcome = "gone"         // the process had already ended
	Refused      Outcome = "refused"      // the process must never be ended
	Denied       Outcome = "denied"       // the system does not let this user end the process
	Survived     Outcome = "survived"     // the process is still alive
	Unverifiable Outcome = "unverifiable" // the process may still be alive
)

// Over reports whether the process is proven to have ended.
func (o Outcome) Over() bool { return o == Ended || o == Killed || o == Gone }

// Remarks are the messages that are not about a single member.
type Remarks struct {
	// Problems say why some process may be missing from the list of members.
	Problems []string `json:"problems"`
	// Notes are for information, and do not affect the exit code.
	Notes []string `json:"notes"`
}

// HiddenDescendants is the problem of a tree that was read under hidepid.
const HiddenDescendants = "hidepid hides the processes of other users, and a descendant may be among them"

// UnlistedDescendant is the problem of a census that has missed a process which the system knows of.
const UnlistedDescendant = "a descendant is alive that no census lists"

// NoRemarks returns Remarks with empty lists, which JSON writes as [] and not as null.
func NoRemarks() Remarks { return Remarks{Problems: []string{}, Notes: []string{}} }

// Add appends more remarks. It leaves out a problem that is already there.
func (r *Remarks) Add(more Remarks) {
	for _, problem := range more.Problems {
		if !slices.Contains(r.Problems, problem) {
			r.Problems = append(r.Problems, problem)
		}
	}
	r.Notes = append(r.Notes, more.Notes...)
}

// Stop is the result of an attempt to end some trees.
type Stop struct {
	DryRun bool `json:"dry_run"`
	// Processes is in the order in which they were found, so a parent comes before its children.
	Processes []Member `json:"processes"`
	Remarks
}

// Succeeded reports whether every process that was not spared is proven gone, and there were no problems.
// For a dry run, it reports whether no obstacle was seen.
func (s *Stop) Succeeded() bool {
	return len(s.Problems) == 0 && !slices.ContainsFunc(s.Processes, func(m Member) bool {
		return !m.Outcome.Over() && m.Outcome != Spared && (!s.DryRun || m.Outcome != Running)
	})
}
