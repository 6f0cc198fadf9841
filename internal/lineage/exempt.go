package lineage

import (
	"regexp"
	"slices"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// resident is a program that outlives its parent by design.
type resident struct {
	names []string
	// Where a name is not enough, pattern must match this detail too, if it can be read.
	detail  snapshot.Field
	pattern *regexp.Regexp
}

var (
	containerShims = []string{"containerd-shim", "containerd-shim-runc-v2", "docker-containerd-shim", "conmon", "conmonrs"}
	windowsBoot    = []string{"smss.exe", "csrss.exe", "wininit.exe", "winlogon.exe", "services.exe", "userinit.exe", "explorer.exe"}

	unixResidents = []resident{
		// Terminal multiplexers: their servers, and not their clients.
		{names: []string{"tmux: server", "mosh-server", "dtach", "abduco"}},
		{[]string{"screen", "SCREEN"}, snapshot.FieldCommandLine, regexp.MustCompile(`^SCREEN\b`)},
		{[]string{"zellij"}, snapshot.FieldCommandLine, regexp.MustCompile(` --server\b`)},
		// Key agents, and ssh's shared connections.
		{names: []string{"ssh-agent", "gpg-agent", "dirmngr", "keyboxd", "gnome-keyring-daemon"}},
		{[]string{"ssh"}, snapshot.FieldCommandLine, regexp.MustCompile(`^ssh: .* \[mux\]`)},
		// The crash reporter of Chromium and Electron. It forks twice, keeps their output, and ends with them.
		{names: []string{"chrome_crashpad_handler", "crashpad_handler"}},
		// What holds a login open. It moves into the login's scope, and outlives a restart of sshd.
		{[]string{"sshd", "sshd-session"}, snapshot.FieldCommandLine, regexp.MustCompile(`^sshd(-session)?: `)},
		{[]string{"login"}, snapshot.FieldCommandLine, regexp.MustCompile(`^\S*login\b`)},
	}

	residents = map[System][]resident{
		Linux: slices.Concat(unixResidents, []resident{
			{names: containerShims},
			{names: []string{"slirp4netns", "pasta", "pasta.avx2", "fuse-overlayfs"}},
			{[]string{"catatonit"}, snapshot.FieldCommandLine, regexp.MustCompile(` -P$`)},
			{[]string{"lxc-start", "lxd", "incusd"}, snapshot.FieldCommandLine, regexp.MustCompile(`^\[lxc monitor\]`)},
		}),
		MacOS: slices.Concat(unixResidents, []resident{{names: []string{"tmux"}}}), // it cannot rename itself there
		Windows: {
			{windowsBoot, snapshot.FieldExecutable, regexp.MustCompile(`(?i)^[a-z]:\\win(dows|nt)\\(system32\\)?[^\\]+$`)},
		},
	}
)

func (s System) oneOf(names []string, name string) bool {
	return slices.ContainsFunc(names, func(want string) bool { return s.sameName(want, name) })
}

// withoutExempt drops the rows that are ignored, or that a container runtime accounts for.
func (p *pass) withoutExempt(rows []int) []int {
	p.residentNamed = map[string]*resident{}
	p.resolve(rows, func(row int) (missing snapshot.Field) {
		p.records[row].ignored, missing = p.exempt(row)
		return missing
	})
	return slices.DeleteFunc(rows, func(row int) bool { return p.records[row].ignored == yes })
}

// exempt answers, or names the detail that it needs first.
func (p *pass) exempt(row int) (answer, snapshot.Field) {
	process, f := &p.rows[row], p.records[row].known()
	if !p.config.NoDefaultIgnores {
		if is, missing := p.isResident(process.Name, f); is || missing != 0 {
			return answerOf(is), missing
		}
	}
	ignored := no
	for i := range p.config.Ignore {
		a, missing := p.system.match(&p.config.Ignore[i], process.Name, f)
		if a == yes || missing != 0 {
			return a, missing
		}
		ignored = max(ignored, a)
	}
	if p.system != Linux {
		return ignored, 0
	}
	// The runtime that starts a container, or a command in one, exits at once and leaves it to a shim.
	if parent := p.Parent(row); parent != None && process.Session == process.PID && p.system.oneOf(containerShims, p.rows[parent].Name) {
		return yes, 0
	}
	if !f.asked.Has(snapshot.FieldNamespaceInit) {
		return maybe, snapshot.FieldNamespaceInit | snapshot.FieldStreams // its kind will need the streams
	}
	return max(ignored, answerOf(f.Known.Has(snapshot.FieldNamespaceInit) && f.NamespaceInit)), 0
}

func (p *pass) isResident(name string, f *facts) (bool, snapshot.Field) {
	r, seen := p.residentNamed[name]
	if !seen { // a leak is many orphans of one name
		if i := slices.IndexFunc(residents[p.system], func(r resident) bool { return p.system.oneOf(r.names, name) }); i >= 0 {
			r = &residents[p.system][i]
		}
		p.residentNamed[name] = r
	}
	switch {
	case r == nil:
		return false, 0
	case !f.asked.Has(r.detail):
		return false, r.detail
	case r.pattern == nil || !f.Known.Has(r.detail):
		return true, 0
	case r.detail == snapshot.FieldExecutable:
		return r.pattern.MatchString(f.Executable), 0
	default:
		return r.pattern.MatchString(f.CommandLine), 0
	}
}
