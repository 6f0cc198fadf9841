package namedgroups

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/owner"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/program"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// subject is a process that is being named. It notes each detail that it is asked for and does not have.
type subject struct {
	ctx     context.Context //nolint:containedctx // a template's methods take no arguments
	grouper *Grouper
	record  *records.Record
	name    string
	details *fact.Details
	// bare says that it has no command line: it is a zombie or a kernel thread.
	bare bool
	// owners is nil between censuses.
	owners *owner.Owners

	// missing holds the details to read before it is tried again. failed says that a read of one has failed.
	missing snapshot.Field
	failed  bool
}

func subjectOfRow(ctx context.Context, g *Grouper, c *records.Census, owners *owner.Owners, row int) subject {
	p, r := &c.Processes[row], c.Records[row]
	return subject{ctx: ctx, grouper: g, record: r, name: p.Name, details: r.Details(), bare: p.Kernel || p.State == snapshot.Zombie, owners: owners}
}

// has reports whether details are known.
func (s *subject) has(want snapshot.Field) bool {
	s.missing |= want &^ s.details.Asked
	s.failed = s.failed || s.details.Pending&want != 0
	return s.details.Known.Has(want)
}

// args returns the name in place of a command line that the system refuses, so that a catch-all still matches.
func (s *subject) args() []string {
	switch {
	case s.bare:
		return nil
	case !s.has(snapshot.FieldCommandLine) && s.details.Denied.Has(snapshot.FieldCommandLine):
		return []string{s.name}
	default:
		return s.details.Args
	}
}

func (s *subject) commandLine() string {
	args := s.args()
	if len(args) == 0 || !s.details.Known.Has(snapshot.FieldCommandLine) {
		return strings.Join(args, " ")
	}
	if s.details.CommandLineCut && !s.details.Asked.Has(fact.WholeCommandLine) {
		s.missing |= fact.WholeCommandLine
	}
	return s.details.CommandLine
}

// maxName is how many bytes of a group's name are kept.
const maxName = 512

// cutText is a buffer that ends a template when it has maxName bytes.
type cutText []byte

func (t *cutText) Write(p []byte) (int, error) {
	n := min(len(p), maxName-len(*t))
	if *t = append(*t, p[:n]...); n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}

// label runs the template of an item. As in process-exporter, what it wrote before an error is the name.
func (s *subject) label(item *config.Group) label {
	var text cutText
	v := variables{subject: s, item: item}
	_ = item.Name.Execute(&text, &v)
	if item.AddsCapture {
		_, _ = text.Write([]byte(item.Cmdline[0].FirstCapture(s.commandLine())))
	}
	return label{name: fact.Text(string(text)), unique: v.unique}
}

// variables is what a template sees. Each method is a variable, which is read only if it is used.
type variables struct {
	subject *subject
	item    *config.Group
	unique  bool
}

func (v *variables) Comm() string { return program.Name(v.subject.name) }

// ExeFull is the first argument, unless that may be a title. The executable's path is no title, even with spaces in it.
func (v *variables) ExeFull() string {
	s := v.subject
	args := s.args()
	if len(args) == 0 || !s.details.Known.Has(snapshot.FieldCommandLine) {
		return v.Comm()
	}
	command := program.Command(args[0], s.name)
	if command == args[0] || s.grouper.traits.WindowsPaths || s.has(snapshot.FieldExecutable) && s.details.Executable == args[0] {
		return args[0]
	}
	return command
}

func (v *variables) ExeBase() string {
	if len(v.subject.args()) == 0 {
		return v.Comm() // the name of a kernel thread may have a slash
	}
	return v.subject.grouper.traits.Base(v.ExeFull())
}

func (v *variables) Username() string {
	s := v.subject
	if !s.has(snapshot.FieldUser) {
		return ""
	}
	name, answered := s.grouper.host.UserName(s.ctx, s.details.User)
	s.failed = s.failed || !answered
	return name
}

func (v *variables) PID() int {
	v.unique = true
	return v.subject.record.Identity().PID
}

func (v *variables) StartTime() time.Time {
	v.unique = true
	return v.subject.record.Started().UTC().Truncate(10 * time.Millisecond)
}

func (v *variables) Cgroups() []string {
	if s := v.subject; s.grouper.traits.Systemd && s.has(snapshot.FieldCgroups) {
		return s.details.Cgroups
	}
	return nil
}

func (v *variables) Matches() map[string]string {
	captures := map[string]string{}
	for _, pattern := range v.item.Cmdline {
		pattern.Capture(v.subject.commandLine(), captures)
	}
	return captures
}

// ownerVariable prints as the name of the owner, and also has its Kind.
type ownerVariable owner.Owner

func (o ownerVariable) String() string { return o.Name }

func (v *variables) Owner() ownerVariable {
	s, want := v.subject, snapshot.FieldUser
	if s.grouper.traits.Systemd {
		want = owner.Fields
	}
	s.has(want)
	if s.missing != 0 || s.owners == nil {
		return ownerVariable{}
	}
	found, final := s.owners.Of(s.ctx, s.grouper.host, s.record.Row(), &s.details.Details)
	s.failed = s.failed || !final
	return ownerVariable(found)
}
