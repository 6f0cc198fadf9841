package events_test

import (
	"errors"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/host/events"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func openWaiter(t *testing.T) (events.Source, *snapshot.Reader) {
	t.Helper()
	reader, err := snapshot.Open(snapshot.Options{})
	stage.Must(t, err)
	source, err := events.OpenWaiter(reader)
	if err != nil {
		stage.Skip(t, "needs a way to wait for exits: "+err.Error())
	}
	t.Cleanup(func() { stage.Must(t, errors.Join(source.Close(), reader.Close())) })
	return source, reader
}

func followed(t *testing.T, reader *snapshot.Reader, actors ...*stage.Actor) (list []events.Followed) {
	t.Helper()
	for _, actor := range actors {
		res, err := reader.Probe(t.Context(), actor.PID, snapshot.Identity{})
		stage.Must(t, err)
		list = append(list, events.Followed{Identity: res.Identity, Started: res.StartTime})
	}
	return list
}

func exits(s events.Source) map[snapshot.Identity]events.Event {
	all := map[snapshot.Identity]events.Event{}
	s.Drain(func(e *events.Event) { all[e.Process] = *e })
	return all
}

func TestAWaiterReportsTheExitsOfWhatItFollows(t *testing.T) {
	s, reader := openWaiter(t)
	killed, dropped, lasting := stage.Start(t, stage.Role{}), stage.Start(t, stage.Role{}), stage.Start(t, stage.Role{})
	list := followed(t, reader, killed, lasting, dropped)
	if leftOut := s.Follow(t.Context(), list) + s.Follow(t.Context(), list[:2]); leftOut != 0 {
		t.Errorf("%d were left out", leftOut)
	}
	before := time.Now()
	killed.End()
	dropped.End()
	s.Follow(t.Context(), list[1:2]) // as after a census that no longer lists it
	if !s.Covers(list[0].Identity) || !s.Covers(list[1].Identity) || s.Covers(list[2].Identity) {
		t.Error("it covers the wrong processes")
	}

	got := exits(s)
	e := got[list[0].Identity]
	if len(got) != 1 || e.Kind != events.Exit || e.Time.Before(before.Add(-time.Second)) || e.Age != e.Time.Sub(list[0].Started) {
		t.Errorf("exits = %+v", got)
	}
	if e.Status == nil && stage.TellsExitStatus() || e.Status != nil && *e.Status == (snapshot.Exit{}) {
		t.Errorf("the status of a killed process is %+v", e.Status)
	}
	if len(exits(s)) > 0 {
		t.Error("an exit was reported twice")
	}
}

func TestAWaiterFollowsAnIdentityAndNotAPID(t *testing.T) {
	s, reader := openWaiter(t)
	stranger := stage.Start(t, stage.Role{})
	list := followed(t, reader, stranger)
	list[0].Identity.Start-- // the process that had this pid before
	s.Follow(t.Context(), list)
	stranger.End()
	if got := exits(s); len(got) > 0 || s.Covers(list[0].Identity) {
		t.Errorf("exits = %+v", got)
	}
}
