package events_test

import (
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// awaitGone returns once nothing holds the process. While anything does, it is a zombie.
func awaitGone(t *testing.T, reader *snapshot.Reader, id snapshot.Identity) {
	t.Helper()
	stage.Until(t, "no handle holds "+id.String(), func() bool {
		res, err := reader.Probe(t.Context(), id.PID, id)
		stage.Must(t, err)
		return res.Verdict == snapshot.VerdictGone
	})
}

// openHandles counts the test's own handles by trying each value. Wine's own count is wrong.
func openHandles() (n int) {
	isOpen := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetHandleInformation")
	flags := new(uint32)
	for h := uintptr(4); h < 1<<14; h += 4 {
		if ok, _, _ := isOpen.Call(h, uintptr(unsafe.Pointer(flags))); ok != 0 {
			n++
		}
	}
	return n
}

func TestAHandleGivesTheExactExit(t *testing.T) {
	s, reader := openWaiter(t)
	for _, code := range []uint32{0, 259, 0xc0000005} {
		actor := stage.Start(t, stage.Role{})
		list := followed(t, reader, actor)
		s.Follow(t.Context(), list)

		h, err := windows.OpenProcess(windows.PROCESS_TERMINATE|windows.SYNCHRONIZE|windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(actor.PID))
		stage.Must(t, err)
		stage.Must(t, windows.TerminateProcess(h, code))
		_, err = windows.WaitForSingleObject(h, windows.INFINITE)
		stage.Must(t, err)
		e := exits(s)[list[0].Identity] // at once, so the waiter's own thread may not have seen it yet

		var exited, unused windows.Filetime
		stage.Must(t, windows.GetProcessTimes(h, &unused, &exited, &unused, &unused))
		stage.Must(t, windows.CloseHandle(h))
		if e.Status == nil || *e.Status != (snapshot.Exit{Code: code}) || !e.Time.Equal(time.Unix(0, exited.Nanoseconds())) {
			t.Errorf("code %#x gave %+v, with the status %+v", code, e, e.Status)
		}
	}
}

func TestHandlesAreClosedWithoutADrain(t *testing.T) {
	s, reader := openWaiter(t)
	var crowd []stage.Suspended
	var actors []*stage.Actor
	for i := range 140 { // more than two waits can hold
		crowd = append(crowd, stage.StartSuspended(t, stage.DefaultAccess))
		actors = append(actors, &stage.Actor{PID: crowd[i].PID})
	}
	list := followed(t, reader, actors...)
	if leftOut := s.Follow(t.Context(), list) + s.Follow(t.Context(), list[:135]); leftOut != 0 || s.Name() != "handle" {
		t.Fatalf("%s left out %d", s.Name(), leftOut)
	}
	end := func(from, to int) {
		for _, p := range crowd[from:to] {
			p.End()
		}
		for _, p := range list[from:to] {
			awaitGone(t, reader, p.Identity)
		}
	}

	end(5, 140)
	got := exits(s)
	for _, p := range list[5:135] {
		if e := got[p.Identity]; e.Status == nil || *e.Status != (snapshot.Exit{}) || e.Age < 0 {
			t.Errorf("the exit of %v is %+v", p.Identity, e)
		}
	}
	if len(got) != 130 {
		t.Errorf("%d exits", len(got))
	}
	stage.Must(t, s.Close())
	end(0, 5)
}

func TestFollowingAgainAndAgainLeaksNoHandle(t *testing.T) {
	s, reader := openWaiter(t)
	list := followed(t, reader, &stage.Actor{PID: stage.StartSuspended(t, stage.DefaultAccess).PID})
	const rounds = 300
	before := openHandles()
	for range rounds {
		if s.Follow(t.Context(), list); !s.Covers(list[0].Identity) {
			t.Fatal("the process is not followed")
		}
		s.Follow(t.Context(), nil)
	}
	// The Go runtime opens a few handles for each thread that it starts.
	if after := openHandles(); before == 0 || after > before+rounds/3 {
		t.Errorf("%d handles became %d", before, after)
	}
}

func TestAProcessThatRefusesRightsIsFollowedAsFarAsItAllows(t *testing.T) {
	s, reader := openWaiter(t)
	waitOnly, closed := stage.StartSuspended(t, windows.SYNCHRONIZE), stage.StartSuspended(t, 0)
	list := followed(t, reader, &stage.Actor{PID: waitOnly.PID}, &stage.Actor{PID: closed.PID})
	if leftOut := s.Follow(t.Context(), list); leftOut == 0 {
		t.Fatal("the process that refuses every right is followed")
	}
	before := time.Now()
	waitOnly.End()
	closed.End()
	awaitGone(t, reader, list[0].Identity)
	got := exits(s)
	if e := got[list[0].Identity]; len(got) != 1 || e.Status != nil || e.Time.Before(before) {
		t.Errorf("exits = %+v", got)
	}
}
