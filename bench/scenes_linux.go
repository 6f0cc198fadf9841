package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// scene is a host to measure on.
type scene struct {
	title string
	// processes is how many there are in all, and each of them has threads, if that is set.
	processes, threads int
	// troubled makes 1,000 of them orphans, and has the exporter watch 20 trees.
	troubled bool
	// running is the share of them that runs before each pass. If it is set, there are 20 trees to watch too.
	running float64
	// slow leaves the scene out of the default run.
	slow bool
}

const (
	small     = "1,000"
	large     = "10,000"
	troubled  = "10,000, troubled"
	huge      = "30,000"
	threaded  = "100 × 100 threads"
	tenth     = "10,000, a tenth has run"
	allRan    = "10,000, all have run"
	hugeTenth = "30,000, a tenth has run"
)

var scenes = []scene{
	{title: small, processes: 1000, slow: true},
	{title: large, processes: 10_000},
	{title: troubled, processes: 10_000, troubled: true},
	{title: huge, processes: 30_000, slow: true},
	{title: threaded, processes: 100, threads: 100, slow: true},
	{title: tenth, processes: 10_000, running: 0.1},
	{title: allRan, processes: 10_000, running: 1},
	{title: hugeTenth, processes: 30_000, running: 0.1, slow: true},
}

// stage fills the namespace, and returns the exporter's flags for the scene.
func (s scene) stage(dir string) (flags []string, err error) {
	program, err := exec.LookPath("sleep")
	if err != nil {
		return nil, err
	}
	args := []string{"3600"}
	if s.threads > 0 {
		program, args = "/proc/self/exe", []string{"-idle-threads", strconv.Itoa(s.threads)}
	}
	crowd := s.processes
	if s.troubled {
		if err := errors.Join(stageOrphans(), stageTrees(dir)); err != nil {
			return nil, err
		}
		crowd -= 1000 + inTrees
		flags = []string{"--config.file=" + dir + "/trees.yml"}
	}
	for range crowd {
		if _, err := spawn(program, args...); err != nil {
			return nil, err
		}
	}
	time.Sleep(2 * time.Second) // until all are idle
	return flags, nil
}

// stageBusy is stage for a scene in which processes run. It returns what makes them.
func (s scene) stageBusy(dir string) (stir func() error, err error) {
	c, err := newCrowd(dir, s.processes-inTrees)
	if err := errors.Join(err, stageTrees(dir)); err != nil {
		return nil, err
	}
	time.Sleep(11 * time.Second) // until the exporter no longer takes them to be starting up
	return func() error { return c.stir(int(s.running * float64(len(c.pids)))) }, nil
}

func stageOrphans() error {
	launcher := exec.Command("sh", "-c", "for i in $(seq 1000); do sleep 3600 & done")
	launcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return launcher.Run()
}

const inTrees = 20 * 10

// stageTrees starts 20 trees of 10 with every kind of root.
func stageTrees(dir string) error {
	config := []byte("trees:\n")
	for i := range 20 {
		name := "tree" + strconv.Itoa(i)
		path := filepath.Join(dir, name)
		if err := os.Symlink("/bin/sh", path); err != nil {
			return err
		}
		pid, err := spawn(path, "-c", "for i in $(seq 9); do sleep 3600 & done; wait", name+".js")
		if err := errors.Join(err, os.WriteFile(path+".pid", []byte(strconv.Itoa(pid)), 0o644)); err != nil {
			return err
		}
		root := []string{"root: {comm: [NAME]}", "root: {comm: [NAME], user: [0], cmdline: [NAME.js]}", "root: {cmdline: [NAME.js$]}", "root: {exe: [NAME]}", "pidfile: " + path + ".pid"}[i%5]
		config = fmt.Appendf(config, "- {name: %s, %s}\n", name, strings.ReplaceAll(root, "NAME", name))
	}
	return os.WriteFile(dir+"/trees.yml", config, 0o644)
}

func spawn(program string, args ...string) (int, error) {
	return syscall.ForkExec(program, append([]string{program}, args...), &syscall.ProcAttr{Env: []string{"PATH=" + os.Getenv("PATH")}})
}

// strike ends every other process of the private namespace, all of which this one started.
func strike() {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, _ := strconv.Atoi(entry.Name()); pid > 1 {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	for {
		if _, err := syscall.Wait4(-1, nil, 0, nil); errors.Is(err, syscall.ECHILD) {
			return
		}
	}
}

func idle(threads int) {
	for range threads {
		go func() {
			runtime.LockOSThread()
			time.Sleep(time.Hour)
		}()
	}
	time.Sleep(time.Hour)
}
