package guardian

import (
	"bytes"
	"reflect"
	"slices"
	"syscall"
	"testing"
)

func TestALaunchArrivesWhole(t *testing.T) {
	idMap := []syscall.SysProcIDMap{{ContainerID: 1, HostID: 2, Size: 3}}
	sent := Launch{
		Path: "a", Dir: "b", Args: []string{"", "\xff"}, Env: []string{"A=\n"}, Group: 1 << 30, Guardian: 7, Executable: "c", ProcFS: "d", Will: "{}",
		Sys: syscall.SysProcAttr{
			Chroot: "e", Credential: &syscall.Credential{Uid: 1<<32 - 2, Gid: 4, Groups: []uint32{5}, NoSetGroups: true},
			Setsid: true, Setpgid: true, Setctty: true, Noctty: true, Ctty: -1, Foreground: true, Pgid: 6,
			Cloneflags: 8, Unshareflags: 9, UidMappings: idMap, GidMappings: idMap, GidMappingsEnableSetgroups: true, AmbientCaps: []uintptr{10},
		},
	}
	for field, value := range reflect.ValueOf(sent.Sys).Fields() {
		if value.IsZero() && !slices.Contains([]string{"Pdeathsig", "Ptrace", "PidFD", "UseCgroupFD", "CgroupFD"}, field.Name) { // package contain handles these
			t.Errorf("SysProcAttr has the new field %s", field.Name)
		}
	}
	var wire bytes.Buffer
	var got Launch
	if err := Send(&wire, &sent); err != nil || Receive(&wire, &got) != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, want %+v", got, sent)
	}
}
