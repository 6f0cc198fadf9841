package snapshot

// Details are the facts that cost a read of their own. Known says which were read. All of them
// belong to the identity that was asked about: for a pid that changed hands, Known is empty.
type Details struct {
	Known Field
	// Gone says that the process is proven to have ended.
	Gone bool

	Usage
	// Args is the argument vector, and CommandLine the same as one string: joined by spaces, or on
	// Windows as the process was given it. Both may hold secrets.
	Args        []string
	CommandLine string
	// Executable is the path of the running program, even if that file has since been replaced.
	Executable string
	// User is the effective user in the form of os/user's Uid: a number, or on Windows a SID.
	User string
	// Cgroup is the path of the process in the hierarchy that systemd manages.
	Cgroup         string
	Stdout, Stderr Stream
	// NamespaceInit says that the process is pid 1 of its pid namespace.
	NamespaceInit bool
	// Reparented says that the parent is launchd, which did not create the process.
	Reparented bool
}

// Stream is what a standard descriptor leads to.
type Stream uint8

// The kinds of stream.
const (
	StreamOther Stream = iota // a file, the null device, or nothing
	StreamPipe
	StreamSocket
	StreamTerminal
)

func (s Stream) String() string { return [...]string{"file", "pipe", "socket", "terminal"}[s] }
