package snapshot

import (
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestNTProbe(t *testing.T) {
	const (
		wait, query = 0x100000, 0x1000
		start       = ntTestBoot + 7
		openPair    = "open 40 0x101000; "
		openWait    = openPair + "open 40 0x100000; "
		openQuery   = openWait + "open 40 0x1000; "
	)
	alive := Result{Verdict: VerdictAlive, Identity: Identity{40, start}, StartTime: ntTime(start)}
	zombie := Result{Verdict: VerdictZombie, Identity: alive.Identity, StartTime: alive.StartTime, Exit: &Exit{Code: 259}}
	gone, denied, unreadable := Result{Verdict: VerdictGone}, unverifiable(ReasonDenied), unverifiable(ReasonUnreadable)

	for name, tc := range map[string]struct {
		offset  int // from the process's pid to the one that is probed
		exited  uint64
		refused ntRights
		failing string
		event   uint32
		want    Result
		calls   string
	}{
		"running":               {want: alive, calls: openPair + "wait 0s on 40; query 4 on 40; close on 40"},
		"exited with code 259":  {exited: ntTestNow, want: zombie, calls: openPair + "wait 0s on 40; query 4 on 40; query 0 on 40; close on 40"},
		"no such pid":           {offset: 4, want: gone, calls: "open 44 0x101000"},
		"its pid plus 1":        {offset: 1, want: gone},
		"its pid plus 2":        {offset: 2, want: gone},
		"a failed open":         {failing: "open", want: unreadable, calls: "open 40 0x101000"},
		"a failed wait":         {failing: "wait", want: unreadable, calls: openPair + "wait 0s on 40; close on 40"},
		"an abandoned wait":     {event: 0x80, want: unreadable, calls: openPair + "wait 0s on 40; close on 40"},
		"no creation time":      {failing: "query", want: unreadable, calls: openPair + "wait 0s on 40; query 4 on 40; close on 40"},
		"denied and listed":     {refused: wait | query, want: alive, calls: openQuery + "system 5"},
		"denied and not listed": {refused: wait | query, exited: ntTestNow, want: denied, calls: openQuery + "system 5"},
		"denied, with no table": {refused: wait | query, failing: "system", want: denied, calls: openQuery + "system 5"},
		"wait only, running":    {refused: query, want: alive, calls: openWait + "wait 0s on 40; system 5; close on 40"},
		"wait only, exited":     {refused: query, exited: ntTestNow, want: Result{Verdict: VerdictZombie}, calls: openWait + "wait 0s on 40; close on 40"},
		"query only, running":   {refused: wait, want: alive, calls: openQuery + "query 4 on 40; close on 40"},
		"query only, exited":    {refused: wait, exited: ntTestNow, want: zombie, calls: openQuery + "query 4 on 40; query 0 on 40; close on 40"},
	} {
		t.Run(name, func(t *testing.T) {
			k, r := newNTScript(t, &ntObject{pid: 40, created: start, exited: tc.exited, exitCode: 259, refused: tc.refused})
			if k.waitEvent = tc.event; tc.failing != "" {
				k.fail[tc.failing] = syscall.Errno(1450)
			}
			if got, err := r.Probe(t.Context(), 40+tc.offset, Identity{}); err != nil || !reflect.DeepEqual(got, tc.want) {
				t.Errorf("probe = %+v, %v\nwant %+v", got, err, tc.want)
			}
			if calls := k.calls(); calls != tc.calls {
				t.Errorf("calls: %s\n want: %s", calls, tc.calls)
			}
		})
	}
}

func TestNTWait(t *testing.T) {
	const start = ntTestBoot + 7
	exit := func(_ *ntScript, o *ntObject) { o.exited = ntTestNow }
	// In each case, things happen as the nth call of some kind is made. The first open is the probe's.
	type moment struct {
		call string
		nth  int
	}
	type events map[moment]func(*ntScript, *ntObject)

	for name, tc := range map[string]struct {
		refused ntRights
		events  events
		want    Verdict
		exit    *Exit
	}{
		"it exits and is held": {events: events{{"wait 10ms", 3}: exit}, want: VerdictZombie, exit: &Exit{Code: 7}},
		"it exits and only the wait held it": {
			events: events{{"wait 10ms", 3}: exit, {"close", 2}: (*ntScript).remove}, want: VerdictGone, exit: &Exit{Code: 7},
		},
		"it is gone before the open": {events: events{{"open", 2}: (*ntScript).remove}, want: VerdictGone},
		"its pid changes hands before the open": {
			events: events{{"open", 2}: func(_ *ntScript, o *ntObject) { o.created++ }}, want: VerdictGone,
		},
		"the wait fails": {
			events: events{{"wait 10ms", 1}: func(k *ntScript, _ *ntObject) { k.fail["wait"] = syscall.Errno(6) }}, want: VerdictUnverifiable,
		},
		"it may not be waited on": {refused: 0x100000, events: events{{"query 4", 4}: exit}, want: VerdictZombie, exit: &Exit{Code: 7}},
		"it may not be opened":    {refused: 0x101000, events: events{{"system", 3}: (*ntScript).remove}, want: VerdictUnverifiable},
	} {
		t.Run(name, func(t *testing.T) {
			o := &ntObject{pid: 40, created: start, exitCode: 7, refused: tc.refused}
			k, r := newNTScript(t, o)
			seen := map[moment]int{}
			k.before = func(call string) {
				for m, happen := range tc.events {
					if strings.HasPrefix(call, m.call) {
						if seen[m]++; seen[m] == m.nth {
							happen(k, o)
						}
					}
				}
			}
			res, err := r.Wait(t.Context(), 40, Identity{}, 10*time.Second)
			if err != nil || res.Verdict != tc.want || !reflect.DeepEqual(res.Exit, tc.exit) || res.Identity != (Identity{40, start}) {
				t.Errorf("wait = %+v, exit %+v, error %v", res, res.Exit, err)
			}
		})
	}
}
