package records

import (
	"context"
	"hash/crc32"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/program"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// programBatch bounds the command lines that one call of ReadPrograms reads. The rest wait for the next.
const programBatch = 1024

// currentProgram is the program that a process runs.
type currentProgram struct {
	// script is nil unless the program is an interpreter.
	script *program.Program
	// execAt is when the last exec was seen, in Unix nanoseconds, or 0.
	execAt int64
	// command is a checksum of the start of its first known command line, or 0.
	command uint32
	// read says that script is from a read under the present name. execReported says that an event reported an exec.
	read, execReported bool
}

// Program returns the interpreter and the script that the process runs, as far as they were read.
func (r *Record) Program() program.Program {
	if r.program.script == nil {
		return program.Program{}
	}
	return *r.program.script
}

// ProgramRead reports whether Program is from a read under the process's present name.
func (r *Record) ProgramRead() bool { return r.program.read }

// ProgramStart returns when the process was last seen to exec, or else when it started.
func (r *Record) ProgramStart() time.Time { return time.Unix(0, max(r.last.started, r.program.execAt)) }

// LastExec changes with each exec that a census or an event shows.
func (r *Record) LastExec() int64 { return r.program.execAt }

// noteExec says that the process has begun to run another program, at that time or a little earlier.
func (r *Record) noteExec(at time.Time) {
	r.replaceProgram()
	r.program.execAt, r.program.command = at.UnixNano(), 0
}

// replaceProgram notes that the process has a new name or has exec'd, so its old command line is wrong.
func (r *Record) replaceProgram() {
	r.expire(fact.Everything)
	r.details.DropProgram()
	r.program.read = false
}

// SameProgram reports whether two processes have one name, or run one script. The kernel names a script's
// process after the script or after the interpreter, depending on how it was started.
func (r *Record) SameProgram(other *Record) bool {
	return other != nil && (r.Name() == other.Name() || r.Program().Script != "" && r.Program().Script == other.Program().Script)
}

// IsShell reports whether the process is known to be a shell.
func (r *Record) IsShell() bool { return r.Program().IsShell(r.Name()) }

// IsCopy reports whether the process is known to be a forked copy of its creator.
func (r *Record) IsCopy() bool { return r.Forked() || r.CreatorKnown() && !r.program.execReported }

// Command is the same number for processes that were started with the same arguments. It is 0 if they are not known.
func (r *Record) Command() uint32 { return r.program.command }

func (r *Record) setCommand(d *snapshot.Details) {
	const compared = 256 // bytes, which an exec event and a read both have
	r.setProgram(program.Of(d.Args, d.CommandLineCut))
	if r.program.command == 0 { // a later read may show a title in place of the arguments
		r.program.command = crc32.ChecksumIEEE([]byte(d.CommandLine[:min(len(d.CommandLine), compared)]))
	}
}

func (r *Record) setProgram(p program.Program) {
	r.program.script, r.program.read = nil, true
	if p != (program.Program{}) {
		r.program.script = &p
	}
}

// ReadPrograms reads the program of each row that has had none read under its present name. It must be
// done while a process lives, for the sake of the children that may outlive it.
func (c *Census) ReadPrograms(ctx context.Context, rows []int) {
	var unread []int
	for _, row := range rows {
		if !c.Records[row].ProgramRead() && c.Processes[row].State == snapshot.Alive && len(unread) < programBatch {
			unread = append(unread, row)
		}
	}
	for i, read := range c.Inspect(ctx, unread, snapshot.FieldCommandLine, defaults.CommandLineLimit) {
		if r := c.Records[unread[i]]; read.Known.Has(snapshot.FieldCommandLine) {
			r.setCommand(&read)
		} else {
			r.program.read = !read.Failed()
		}
	}
}
