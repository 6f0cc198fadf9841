package snapshot_test

import (
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func TestExitCode259IsNotAlive(t *testing.T) {
	r := open(t, snapshot.Options{})
	child := stage.Zombie(t, 259)
	res, err := r.Wait(t.Context(), child.PID, snapshot.Identity{}, time.Minute)
	stage.Must(t, err)
	if res.Verdict != snapshot.VerdictZombie || res.Exit == nil || res.Exit.Code != 259 {
		t.Errorf("wait = %+v, exit %+v", res, res.Exit)
	}
}

func TestAZombieNeverSeenAliveIsFoundWhereTheKernelCanBeWalked(t *testing.T) {
	r := open(t, snapshot.Options{})
	isZombie := func(pid int) bool {
		c := take(t, r)
		i, ok := c.Index(pid)
		return ok && c.Processes[i].State == snapshot.Zombie && strings.EqualFold(c.Processes[i].Name, stage.SuspendedName)
	}
	seen := stage.StartSuspended(t, stage.DefaultAccess)
	take(t, r)
	unseen := stage.StartSuspended(t, stage.DefaultAccess)
	unseen.Kill()
	seen.Kill() // so its grace runs out last
	stage.Until(t, "a census shows a zombie", func() bool { return isZombie(seen.PID) })

	walks := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtGetNextProcess").Find() == nil
	if found := isZombie(unseen.PID); found != walks {
		t.Errorf("found: %v, with NtGetNextProcess: %v", found, walks)
	}
}

func TestSequenceNumbersFollowCreationWhereTheSystemHasThem(t *testing.T) {
	r := open(t, snapshot.Options{})
	first, second := stage.StartSuspended(t, stage.DefaultAccess), stage.StartSuspended(t, stage.DefaultAccess)
	c := take(t, r)
	const version1709 = 16299
	if stage.UnderWine() || windows.RtlGetVersion().BuildNumber < version1709 {
		for _, p := range c.Processes {
			if p.Known.Has(snapshot.FieldSequence) || p.Sequence != 0 {
				t.Errorf("a number on a system that has none: %+v", p)
			}
		}
		return
	}
	var last uint64
	for _, pid := range []int{os.Getpid(), first.PID, second.PID} {
		p := row(t, c, pid)
		if !p.Known.Has(snapshot.FieldSequence) || p.Sequence <= last {
			t.Errorf("after the number %d came %+v", last, p)
		}
		last = p.Sequence
	}
}

func TestConsoleProgramsAreToldFromGUIPrograms(t *testing.T) {
	r := open(t, snapshot.Options{})
	notepad := exec.Command("notepad.exe")
	notepad.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	stage.Must(t, notepad.Start())
	t.Cleanup(func() {
		stage.Must(t, notepad.Process.Kill())
		_ = notepad.Wait() // it reports the kill
	})
	editor := stage.Start(t, stage.Role{Name: "editor", GUI: true, Children: []stage.Role{{}, {Name: "server"}, {GUI: true}}})
	c := take(t, r)
	for name, tc := range map[string]struct {
		pid     int
		console bool
	}{
		"hostname.exe":            {stage.StartSuspended(t, stage.DefaultAccess).PID, true},
		"notepad.exe":             {notepad.Process.Pid, false},
		"an actor":                {stage.Start(t, stage.Role{}).PID, true},
		"a GUI actor":             {editor.PID, false},
		"its console child":       {editor.Children[0].PID, true},
		"its named console child": {editor.Children[1].PID, true},
		"its GUI child":           {editor.Children[2].PID, false},
	} {
		id := probe(t, r, tc.pid, snapshot.Identity{}).Identity
		if d := r.Inspect(t.Context(), []snapshot.Identity{id}, snapshot.FieldConsole)[0]; d.Known != snapshot.FieldConsole || d.Console != tc.console {
			t.Errorf("%s: details = %+v", name, d)
		}
	}
	if name := row(t, c, editor.PID).Name; name != "editor.exe" {
		t.Errorf("the GUI actor is named %q", name)
	}
}

func TestANeighbourOfALivePIDIsGone(t *testing.T) {
	r := open(t, snapshot.Options{})
	for pid := os.Getpid() + 1; pid <= os.Getpid()+3; pid++ {
		if res := probe(t, r, pid, snapshot.Identity{}); res.Verdict != snapshot.VerdictGone {
			t.Errorf("probe of %d = %+v", pid, res)
		}
	}
}

func TestAProcessThatRefusesRightsIsNeverGone(t *testing.T) {
	for name, tc := range map[string]struct {
		grants stage.Access
		ended  snapshot.Verdict
	}{
		"nothing":    {0, snapshot.VerdictUnverifiable},
		"wait only":  {windows.SYNCHRONIZE, snapshot.VerdictZombie},
		"query only": {windows.PROCESS_QUERY_LIMITED_INFORMATION, snapshot.VerdictZombie},
	} {
		t.Run(name, func(t *testing.T) {
			r := open(t, snapshot.Options{})
			process := stage.StartSuspended(t, tc.grants)
			pid := process.PID
			id := row(t, take(t, r), pid).Identity()
			if res := probe(t, r, pid, id); res.Verdict != snapshot.VerdictAlive || res.Identity != id {
				t.Errorf("probe = %+v, want alive as %v", res, id)
			}
			reason := snapshot.ReasonDenied
			if tc.grants == windows.PROCESS_QUERY_LIMITED_INFORMATION {
				reason = snapshot.ReasonNone
			}
			d := r.Inspect(t.Context(), []snapshot.Identity{id}, snapshot.FieldConsole|snapshot.FieldUsage)[0]
			if d.Gone || !d.Known.Has(snapshot.FieldUsage) || d.Reason != reason {
				t.Errorf("details = %+v", d)
			}
			process.Kill()
			awaitVerdict(t, r, id, tc.ended)
		})
	}
}

// Any handle that was kept would keep the process a zombie.
func TestReadingAProcessKeepsNoHandleOnIt(t *testing.T) {
	r := open(t, snapshot.Options{})
	child := stage.Start(t, stage.Role{})
	id := row(t, take(t, r), child.PID).Identity()
	r.Inspect(t.Context(), []snapshot.Identity{id}, ^snapshot.Field(0))
	_, err := r.Wait(t.Context(), id.PID, id, 20*time.Millisecond)
	stage.Must(t, err)
	child.Kill()
	awaitVerdict(t, r, id, snapshot.VerdictZombie)
	take(t, r)
	child.End()
	awaitVerdict(t, r, id, snapshot.VerdictGone)
}

func TestTheLongestCommandLineIsReadWhole(t *testing.T) {
	r := open(t, snapshot.Options{})
	long := strings.Repeat("é", 30_000)
	child := stage.Start(t, stage.Role{Args: []string{long}})
	id := probe(t, r, child.PID, snapshot.Identity{}).Identity
	if d := r.Inspect(t.Context(), []snapshot.Identity{id}, snapshot.FieldCommandLine)[0]; len(d.Args) != 2 || d.Args[1] != long {
		t.Errorf("%d arguments in %d bytes", len(d.Args), len(d.CommandLine))
	}
}

func TestWindowsHasNoOtherSource(t *testing.T) {
	if source := open(t, snapshot.Options{Source: snapshot.SourceNTQuery}).Source(); source != snapshot.SourceNTQuery {
		t.Errorf("source = %q", source)
	}
	if _, err := snapshot.Open(snapshot.Options{Source: snapshot.SourceProcfs}); err == nil {
		t.Error("procfs was opened")
	}
}

func TestOwnDirectoryAndPorts(t *testing.T) {
	r := open(t, snapshot.Options{})
	self, err := r.Probe(t.Context(), os.Getpid(), snapshot.Identity{})
	stage.Must(t, err)
	dir := t.TempDir()
	t.Chdir(dir)
	if d := r.Inspect(t.Context(), []snapshot.Identity{self.Identity}, snapshot.FieldDirectory)[0]; d.Known != snapshot.FieldDirectory || d.Directory != dir {
		t.Errorf("in %s: %+v", dir, d)
	}

	for _, host := range []string{"127.0.0.1:0", "[::1]:0"} {
		tcp, err := net.Listen("tcp", host)
		stage.Must(t, err)
		defer tcp.Close()
		address := tcp.Addr().(*net.TCPAddr).AddrPort()
		for _, port := range []snapshot.Port{{Protocol: "tcp", Address: address}, {Protocol: "udp", Address: bindUDP(t, address.Addr())}} {
			d := r.Inspect(t.Context(), []snapshot.Identity{self.Identity}, snapshot.FieldPorts)[0]
			found, err := r.SearchPort(t.Context(), port.Address.Port())
			stage.Must(t, err)
			// Wine lists a port with no pid. That port is unclaimed, and makes the ports of every process unknown.
			unclaimed := slices.Contains(found.Unclaimed, snapshot.Use{Kind: snapshot.UseListening, Count: 1, Protocol: port.Protocol, Address: port.Address})
			if known := d.Known.Has(snapshot.FieldPorts); known == unclaimed || known && !slices.Contains(d.Ports, port) || d.Failed() {
				t.Errorf("with %v, unclaimed %t: %+v", port, unclaimed, d)
			}
		}
	}
}

// bindUDP does not use package net, which sets an option that Wine lacks.
func bindUDP(t *testing.T, host netip.Addr) netip.AddrPort {
	family, address := windows.AF_INET6, windows.Sockaddr(&windows.SockaddrInet6{Addr: host.As16()})
	if host.Is4() {
		family, address = windows.AF_INET, &windows.SockaddrInet4{Addr: host.As4()}
	}
	socket, err := windows.Socket(family, windows.SOCK_DGRAM, 0)
	stage.Must(t, err)
	t.Cleanup(func() { stage.Must(t, windows.Closesocket(socket)) })
	stage.Must(t, windows.Bind(socket, address))
	address, err = windows.Getsockname(socket)
	stage.Must(t, err)
	if v4, ok := address.(*windows.SockaddrInet4); ok {
		return netip.AddrPortFrom(host, uint16(v4.Port))
	}
	return netip.AddrPortFrom(host, uint16(address.(*windows.SockaddrInet6).Port))
}
