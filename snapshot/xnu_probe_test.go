package snapshot

import (
	"reflect"
	"syscall"
	"testing"
	"time"
)

func TestXNUProbe(t *testing.T) {
	seen := func(v Verdict, exit *Exit) Result {
		return Result{Verdict: v, Identity: Identity{PID: 77, Start: macStart}, StartTime: time.UnixMicro(macStart), Exit: exit}
	}
	with := func(p macProcess) func(*macKernel) { return func(k *macKernel) { k.add(77, p) } }
	failing := func(err error) func(*macKernel) { return func(k *macKernel) { k.failures["record 77"] = err } }
	for name, test := range map[string]struct {
		stage func(k *macKernel)
		want  Result
		calls int
	}{
		"alive":            {with(macProcess{foreign: true}), seen(VerdictAlive, nil), 1},
		"mid-exit":         {with(macProcess{flags: 0x2000}), seen(VerdictAlive, nil), 1},
		"zombie":           {with(macProcess{stat: 5, flags: 0x2000, status: 9}), seen(VerdictZombie, &Exit{Signal: 9}), 1},
		"gone":             {func(*macKernel) {}, Result{Verdict: VerdictGone}, 2},
		"hidden":           {with(macProcess{hidden: true}), unverifiable(ReasonDenied), 4},
		"hidden and EPERM": {with(macProcess{hidden: true, foreign: true}), unverifiable(ReasonDenied), 4},
		"denied":           {failing(syscall.EPERM), unverifiable(ReasonDenied), 1},
		"broken":           {failing(syscall.EIO), unverifiable(ReasonUnreadable), 1},
		"born after the first read": {func(k *macKernel) {
			k.before("signal 77", func() { k.add(77, macProcess{}) })
		}, seen(VerdictAlive, nil), 3},
	} {
		t.Run(name, func(t *testing.T) {
			onMac(t, func(t *testing.T, k *macKernel) {
				test.stage(k)
				if got, err := k.reader().Probe(t.Context(), 77, Identity{}); err != nil || !reflect.DeepEqual(got, test.want) {
					t.Errorf("probe = %+v, %v; want %+v", got, err, test.want)
				}
				k.expectCalls([]string{"record 77", "signal 77", "record 77", "signal 77"}[:test.calls]...)
			})
		})
	}
}

func TestXNUWait(t *testing.T) {
	const window, exitAt = time.Second, 203 * time.Millisecond
	var (
		exiting = func(k *macKernel) { k.add(77, macProcess{flags: 0x2000}) }
		zombie  = func(k *macKernel) { k.add(77, macProcess{stat: 5, flags: 0x2000, status: 7 << 8}) }
		reaped  = func(k *macKernel) { k.reap(77) }
		reused  = func(k *macKernel) { k.add(77, macProcess{start: macStart + 1}) }
		foreign = func(k *macKernel) { k.add(77, macProcess{foreign: true}) }
		seven   = &Exit{Code: 7}
	)
	for name, test := range map[string]struct {
		stage, end func(k *macKernel)
		verdict    Verdict
		exit       *Exit
		took       time.Duration
	}{
		"it outlives the window":         {nil, nil, VerdictAlive, nil, window},
		"it is left a zombie":            {nil, zombie, VerdictZombie, seven, exitAt},
		"the report precedes the record": {nil, exiting, VerdictZombie, seven, exitAt},
		"it is reaped at once":           {nil, reaped, VerdictGone, seven, exitAt},
		"its pid is reused at once":      {nil, reused, VerdictGone, seven, exitAt},
		"another user's is reaped":       {foreign, reaped, VerdictGone, nil, exitAt},
		"another user's is a zombie":     {foreign, zombie, VerdictZombie, seven, exitAt},
		"too far gone to be watched":     {exiting, zombie, VerdictZombie, seven, 210 * time.Millisecond},
		"stuck in its exit":              {exiting, nil, VerdictAlive, nil, window},
		"kevent fails":                   {func(k *macKernel) { k.failures["kevent"] = syscall.EIO }, reaped, VerdictGone, nil, 210 * time.Millisecond},
		"its pid is reused before the watch": {func(k *macKernel) {
			k.before("watch 77 for 84000000", func() { reused(k) })
		}, nil, VerdictGone, nil, 0},
		"the watch is slow": {func(k *macKernel) {
			k.before("watch 77 for 84000000", func() { time.Sleep(window + window/2) })
		}, nil, VerdictAlive, nil, window},
	} {
		t.Run(name, func(t *testing.T) {
			onMac(t, func(t *testing.T, k *macKernel) {
				id, r, began := k.add(77, macProcess{}), k.reader(), time.Now()
				if test.stage != nil {
					test.stage(k)
				}
				if test.end != nil {
					time.AfterFunc(exitAt, func() { test.end(k); k.noteExit(77, 7<<8) })
				}
				res, err := r.Wait(t.Context(), 77, id, window)
				if err != nil || res.Verdict != test.verdict || !reflect.DeepEqual(res.Exit, test.exit) || time.Since(began) != test.took {
					t.Errorf("wait = %+v, exit %+v, error %v, after %v", res, res.Exit, err, time.Since(began))
				}
			})
		})
	}
}

func TestXNUWaitDoesNotPoll(t *testing.T) {
	onMac(t, func(t *testing.T, k *macKernel) {
		id, r := k.add(77, macProcess{foreign: true}), k.reader()
		time.AfterFunc(time.Minute, func() { k.noteExit(77, 0) })
		if res, err := r.Wait(t.Context(), 77, id, time.Hour); err != nil || res.Verdict != VerdictZombie {
			t.Errorf("wait = %+v, %v", res, err)
		}
		k.expectCalls("record 77", "watch 77 for 84000000", "watch 77 for 80000000", "record 77", "record 77")
	})
}
