//go:build unix

package guardian

import "syscall"

// The caller and its guardian exchange these messages over a socket pair:
//
//  1. The caller sends a Launch, and the guardian answers with a Birth.
//  2. The caller opens the command's process, and sends a byte. Until then the guardian reaps nothing, so that the
//     command's pid cannot be reused.
//  3. The guardian sends a Change for each thing that happens. The caller may send another byte, which releases the tree.
//
// If the socket closes with no release, the caller has died.

// Launch says what to start.
type Launch struct {
	Path, Dir string
	Args, Env []string
	Sys       syscall.SysProcAttr
	// Group is the caller's process group, if the guardian was started outside that group. Otherwise it is 0.
	Group int
	// Guardian is the pid that the guardian has for its caller.
	Guardian int
	// Executable is the file of the guardian's own program, and ProcFS is where procfs is mounted.
	Executable, ProcFS string
	// Will, if not empty, is for the code that ends the tree when the caller has died. See Heir.
	Will string
}

// Birth says how the start of the command went.
type Birth struct {
	// Failure is why the command could not start, or 0.
	Failure syscall.Errno
	// Uncontained is why the guardian cannot adopt orphans, or 0.
	Uncontained syscall.Errno
	// Command is the command's pid, and Guardian the guardian's pid in ProcFS.
	Command, Guardian int
}

// Change says that the command has stopped or ended with Status, or else that the tree is empty.
type Change struct {
	Status syscall.WaitStatus
	Empty  bool
}

// Message is a Launch, a Birth or a Change. Its code method names each field once, for both reading and writing.
type Message interface{ code(c *coder) }

func (l *Launch) code(c *coder) {
	for _, s := range []*string{&l.Path, &l.Dir, &l.Executable, &l.ProcFS, &l.Will, &l.Sys.Chroot} {
		c.text(s)
	}
	list(c, &l.Args, c.text)
	list(c, &l.Env, c.text)
	numbers(c, &l.Group, &l.Guardian, &l.Sys.Ctty, &l.Sys.Pgid)
	hasCredential := l.Sys.Credential != nil
	c.flags(&hasCredential, &l.Sys.Setsid, &l.Sys.Setpgid, &l.Sys.Setctty, &l.Sys.Noctty, &l.Sys.Foreground)
	if hasCredential {
		if l.Sys.Credential == nil {
			l.Sys.Credential = &syscall.Credential{}
		}
		user := l.Sys.Credential
		numbers(c, &user.Uid, &user.Gid)
		list(c, &user.Groups, func(group *uint32) { numbers(c, group) })
		c.flags(&user.NoSetGroups)
	}
	codeSystemAttributes(c, &l.Sys)
}

func (b *Birth) code(c *coder) {
	numbers(c, &b.Failure, &b.Uncontained)
	numbers(c, &b.Command, &b.Guardian)
}

func (ch *Change) code(c *coder) {
	numbers(c, &ch.Status)
	c.flags(&ch.Empty)
}
