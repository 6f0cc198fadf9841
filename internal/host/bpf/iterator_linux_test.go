package bpf

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestAPassEndsWithItsContext(t *testing.T) {
	it, err := OpenIterator()
	if err != nil {
		stage.Skip(t, "needs BPF: "+err.Error())
	}
	defer it.Close()
	ctx, cancel := context.WithCancel(t.Context())
	stage.Must(t, it.Walk(ctx, func(*Row, []byte) {}))
	if err := it.Walk(ctx, func(*Row, []byte) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("Walk gave %v", err)
	}
}

func TestNothingStaysOpenAfterClose(t *testing.T) {
	cycle := func() {
		it, err := OpenIterator()
		if err != nil {
			stage.Skip(t, "needs BPF: "+err.Error())
		}
		tracer, err := OpenTracer()
		stage.Must(t, err)
		stage.Must(t, errors.Join(it.Walk(t.Context(), func(*Row, []byte) {}), it.Close(), tracer.Close()))
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection would close what was leaked
	cycle()                                          // the runtime opens its poller
	before := stage.Entries(t, "/proc/self/fd")
	cycle()
	if after := stage.Entries(t, "/proc/self/fd"); after > before {
		t.Errorf("%d descriptors became %d", before, after)
	}
}

// The running kernel's types are given the names of another version, so the offsets stay right.
func TestTheCensusLoadsWithOtherKernelsNames(t *testing.T) {
	for name, rename := range map[string][2]string{
		"RHEL 9's field":   {"group_exec_task", "group_exit_task"},
		"without bpf_loop": {"BPF_FUNC_loop", "BPF_FUNC_gone"},
	} {
		t.Run(name, func(t *testing.T) {
			raw, err := os.ReadFile("/sys/kernel/btf/vmlinux")
			if err != nil {
				stage.Skip(t, "needs BPF: "+err.Error())
			}
			raw = bytes.ReplaceAll(raw, []byte("\x00"+rename[0]+"\x00"), []byte("\x00"+rename[1]+"\x00"))
			it, err := openIterator(func() (*btf.Spec, error) { return btf.LoadSpecFromReader(bytes.NewReader(raw)) })
			if errors.Is(err, ErrNoCapabilities) || errors.Is(err, ErrForbidden) {
				stage.Skip(t, "needs BPF: "+err.Error())
			}
			stage.Must(t, err)
			defer it.Close()
			var self Row
			stage.Must(t, it.Walk(t.Context(), func(row *Row, _ []byte) {
				if int(row.PID) == os.Getpid() {
					self = *row
				}
			}))
			if self.Threads < 2 || self.CPU.Run == 0 && !self.Torn || int(self.Group) != syscall.Getpgrp() {
				t.Errorf("the test's own row is %+v", self)
			}
		})
	}
}

func TestDescribeGivesTheCgroupThatProcfsDoes(t *testing.T) {
	it, err := OpenIterator()
	if err != nil {
		stage.Skip(t, "needs BPF: "+err.Error())
	}
	defer it.Close()
	top := t.TempDir()
	if err := unix.Mount("cgroup2", top, "cgroup2", 0, ""); err != nil {
		stage.Skip(t, "needs to mount a cgroup hierarchy: "+err.Error())
	}
	defer func() { stage.Must(t, unix.Unmount(top, unix.MNT_DETACH)) }()
	outer, err := os.MkdirTemp(top, "proctree-test")
	stage.Must(t, err)
	inner := filepath.Join(outer, strings.Repeat("x", 255))
	stage.Must(t, os.Mkdir(inner, 0o755))
	cmd := exec.Command(stage.Tool(t, "sleep"), "900")
	stage.Must(t, cmd.Start())
	defer func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		stage.Until(t, "the cgroups are removed", func() bool { _ = os.Remove(inner); return os.Remove(outer) == nil })
	}()
	stage.Must(t, os.WriteFile(inner+"/cgroup.procs", []byte(strconv.Itoa(cmd.Process.Pid)), 0))

	var got string
	stage.Must(t, it.Describe(t.Context(), []int{cmd.Process.Pid}, func(d *Details, cgroup, _ string) {
		if int(d.PID) == cmd.Process.Pid {
			got = cgroup
		}
	}))
	if want := strings.TrimPrefix(inner, top); !strings.HasSuffix(got, want) { // the mount may be of a cgroup namespace
		t.Errorf("cgroup = %q, want %q", got, want)
	}
}
