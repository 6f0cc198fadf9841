package stage

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"
)

const (
	roleVariable = "PROCTREE_STAGE_ROLE"
	// lifetime ends an actor whose test died without cleaning up.
	lifetime = 15 * time.Minute
)

// Role is what an actor does. With the zero Role it sleeps, with its output on the null device.
type Role struct {
	Name string   // of its executable, less ".exe"
	Args []string // shown in its command line, and otherwise ignored

	Children []Role
	Neglect  bool // never reap the children
	Piped    bool // stdout and stderr are a pipe to its parent
	Threads  int  // how many to add

	// With Exit, the actor exits with Code once it and its children are in place and Linger has passed.
	Exit   bool
	Code   int
	Linger time.Duration

	// Unix only.
	Setsid       bool
	IgnoreHangup bool
	UID          int // the user to become, if not 0

	// Windows only.
	Job string // the name of a job to join before any child is started
	GUI bool   // it is a graphical program, and not a console program; its children do not inherit this
	// Console gives it a hidden console of its own.
	Console bool
	// OnClose gives it a window. When that is closed, it starts these actors and exits.
	OnClose []Role
	// HoldProcesses and HoldThreads are the ids of processes and of threads that it opens, and never closes.
	HoldProcesses, HoldThreads []int

	// Linux only.
	Comm       *[]byte // a name to take, which may be anything
	Subreaper  bool
	Leaderless bool // the main thread leaves
	Restless   bool // another thread execs the role again, over and over
}

// Actor is a process that plays a Role. It is killed when the test ends.
type Actor struct {
	PID      int
	Children []*Actor

	process *os.Process // nil if it was gone before it could be opened
}

// script is a Role, and the file in which its actor reports its pid once it is in place.
type script struct {
	Role
	Report string
}

// Start starts an actor and all its descendants, and returns when they are in place.
func Start(t testing.TB, role Role) *Actor {
	t.Helper()
	s := script{role, filepath.Join(t.TempDir(), "pid")}
	process, err := s.start()
	Must(t, err)
	a := &Actor{PID: process.Pid, process: process}
	t.Cleanup(a.End)
	s.await(t, a)
	return a
}

// Under returns a command that runs an actor through a wrapper, such as "nohup". Once that has been started,
// await returns the actor when it and all its descendants are in place. They may have ended by then.
func Under(t testing.TB, role Role, wrapper ...string) (cmd *exec.Cmd, await func() *Actor) {
	t.Helper()
	s := script{role, filepath.Join(t.TempDir(), "pid")}
	actor, err := s.command()
	Must(t, err)
	cmd = exec.Command(wrapper[0], slices.Concat(wrapper[1:], actor.Args)...)
	cmd.Env = actor.Env
	return cmd, func() *Actor {
		a := &Actor{}
		if s.await(t, a); !role.Exit {
			a.process, _ = os.FindProcess(a.PID)
			t.Cleanup(a.End)
		}
		return a
	}
}

// Zombie returns a child that has exited with code, or is about to, and that only End reaps.
func Zombie(t testing.TB, code int) *Actor {
	t.Helper()
	return Start(t, Role{Exit: true, Code: code})
}

// Kill kills the actor and does not reap it.
func (a *Actor) Kill() {
	if a.process != nil {
		_ = a.process.Kill() // it may have ended already
	}
}

// End kills the actor, reaps it if it is the test's child, and lets go of it.
func (a *Actor) End() {
	if a.Kill(); a.process != nil {
		_, _ = a.process.Wait() // fails for another's child
		_ = a.process.Release()
		a.process = nil
	}
}

func (s script) child(i int) script { return script{s.Children[i], s.Report + "." + strconv.Itoa(i)} }

func (s script) await(t testing.TB, a *Actor) {
	t.Helper()
	Until(t, "an actor is in place", func() bool {
		a.PID = s.reported()
		return a.PID != 0
	})
	for i, role := range s.Children {
		child := &Actor{}
		s.child(i).await(t, child)
		if !role.Exit { // on Windows, a handle would keep it as a zombie
			child.process, _ = os.FindProcess(child.PID)
		}
		t.Cleanup(child.End)
		a.Children = append(a.Children, child)
	}
}

func (s script) reported() int {
	text, _ := os.ReadFile(s.Report)
	pid, _ := strconv.Atoi(string(text))
	return pid
}

// pipes keeps the reading ends of the children's output open.
var pipes = make(chan *os.File, 4096)

func (s script) command() (*exec.Cmd, error) {
	path, err := s.executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, s.Args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+string(encoded), "GORACE=atexit_sleep_ms=0")
	s.prepare(cmd)
	return cmd, nil
}

func (s script) start() (*os.Process, error) {
	cmd, err := s.command()
	if err != nil {
		return nil, err
	}
	if s.Piped {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer w.Close()
		pipes <- r
		cmd.Stdout, cmd.Stderr = w, w
	}
	err = cmd.Start()
	return cmd.Process, err
}

// executable returns the test binary, under the role's name if it has one.
func (s script) executable() (string, error) {
	self, err := os.Executable()
	if err != nil || s.Name == "" {
		return self, err
	}
	path := filepath.Join(filepath.Dir(s.Report), s.Name+exeSuffix)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if runtime.GOOS == "linux" {
		return path, os.Symlink(self, path)
	}
	image, err := os.ReadFile(self) // elsewhere a process is named after the file that a link leads to
	if err != nil {
		return "", err
	}
	return path, os.WriteFile(path, image, 0o755)
}

func play(encoded string) {
	var s script
	if err := errors.Join(json.Unmarshal([]byte(encoded), &s), s.takePlace()); err != nil {
		fmt.Fprintln(os.Stderr, "actor:", err)
		os.Exit(99)
	}
	if s.Exit {
		time.Sleep(s.Linger)
		os.Exit(s.Code)
	}
	time.AfterFunc(lifetime, func() { os.Exit(0) })
	s.rest()
}

// neglected keeps the handles of unreaped children from the garbage collector.
var neglected []*os.Process

func (s *script) takePlace() error {
	report, err := os.Create(s.Report)
	if err != nil {
		return err
	}
	defer report.Close()
	if err := s.become(); err != nil {
		return err
	}
	for i := range s.Children {
		process, err := s.child(i).start()
		if err != nil {
			return err
		}
		switch child := s.Children[i]; {
		case s.Neglect:
			neglected = append(neglected, process)
		case s.Exit && child.Exit && child.Linger == 0: // so that it is not among what this actor leaves behind
			_, _ = process.Wait()
		default:
			go func() { _, _ = process.Wait() }()
		}
		for deadline := time.Now().Add(time.Minute); s.child(i).reported() == 0; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				return errors.New("a child never took its place")
			}
		}
	}
	for range s.Threads {
		locked := make(chan struct{})
		go func() {
			runtime.LockOSThread()
			close(locked)
			time.Sleep(lifetime)
		}()
		<-locked
	}
	_, err = report.WriteString(strconv.Itoa(os.Getpid()))
	return err
}
