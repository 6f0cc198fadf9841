package snapshot

import (
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestNTInspect(t *testing.T) {
	const (
		start  = ntTestBoot + 7
		opened = "open 40 0x1000; query 4 on 40; "
		byPEB  = opened + "query 60 on 40; query 0 on 40; open 40 0x10; "
		read   = "read 0x7020 on 40; read 0x8070 on 40; "
	)
	line := Details{Known: FieldCommandLine, CommandLine: "a.exe  naïve", Args: []string{"a.exe", "naïve"}}
	usage := Details{Known: FieldUsage, Usage: Usage{Threads: 2, ResidentBytes: 5 << 30, UserTime: 3 * time.Second, SystemTime: 500}}
	type failures map[string]syscall.Errno

	for name, tc := range map[string]struct {
		ask    Field
		change func(*ntObject)
		fail   failures
		want   Details
		calls  string
	}{
		"a command line": {ask: FieldCommandLine, want: line, calls: opened + "query 60 on 40; close on 40"},
		"a command line without class 60": {
			ask: FieldCommandLine, fail: failures{"query 60": 87}, want: line,
			calls: byPEB + read + "read 0x9000 on 40; close on 40; close on 40",
		},
		"memory that cannot be read": {
			ask: FieldCommandLine, fail: failures{"query 60": 1, "read 0x8070": 299}, calls: byPEB + read + "close on 40; close on 40",
		},
		"memory that may not be read": {
			ask: FieldCommandLine, change: func(o *ntObject) { o.refused = 0x10 }, fail: failures{"query 60": 87}, calls: byPEB + "close on 40",
		},
		"a denial leads to no wider right": {ask: FieldCommandLine, fail: failures{"query 60": 5}, calls: opened + "query 60 on 40; close on 40"},
		"a zombie":                         {ask: FieldCommandLine, change: func(o *ntObject) { o.exited = ntTestNow }, calls: opened + "close on 40"},
		"a user":                           {ask: FieldUser, want: Details{Known: FieldUser, User: "S-1-5-19"}, calls: opened + "user on 40; close on 40"},
		"one denial costs one fact": {
			ask: FieldUser | FieldExecutable, fail: failures{"user": 5}, want: Details{Known: FieldExecutable, Executable: `C:\bin\a.exe`},
			calls: opened + "executable on 40; user on 40; close on 40",
		},
		"usage needs no right": {ask: FieldUsage | FieldUser, fail: failures{"open": 5}, want: usage, calls: "open 40 0x1000; system 5"},
		"no table":             {ask: FieldUsage, fail: failures{"system": 1450}, calls: opened + "close on 40; system 5"},
		"no identity":          {ask: FieldUser, fail: failures{"query 4": 6}, calls: opened + "close on 40"},
		"another identity": {
			ask: FieldUsage | FieldUser, change: func(o *ntObject) { o.created++ }, want: Details{Gone: true}, calls: opened + "close on 40; system 5",
		},
		"no such pid": {ask: FieldUser, change: func(o *ntObject) { o.pid = 44 }, want: Details{Gone: true}, calls: "open 40 0x1000"},
	} {
		t.Run(name, func(t *testing.T) {
			o := &ntObject{pid: 40, created: start, name: "a.exe", commandLine: "a.exe  naïve\x00stale", threads: make([][2]uint32, 2)}
			k, r := newNTScript(t, o)
			if tc.change != nil {
				tc.change(o)
			}
			for call, err := range tc.fail {
				k.fail[call] = err
			}
			if got := r.Inspect(t.Context(), []Identity{{40, start}}, tc.ask)[0]; !reflect.DeepEqual(got, tc.want) {
				t.Errorf("details = %+v\nwant %+v", got, tc.want)
			}
			if calls := k.calls(); calls != tc.calls {
				t.Errorf("calls: %s\n want: %s", calls, tc.calls)
			}
		})
	}
}

func TestNTStuckReadCostsOneRowAndIsNotRepeated(t *testing.T) {
	k, r := newNTScript(t, &ntObject{pid: 40, created: 1, commandLine: "stuck"}, &ntObject{pid: 44, created: 1, commandLine: "fine"})
	unstick := make(chan struct{})
	k.before = func(call string) {
		if call == "query 60 on 40" {
			<-unstick
		}
	}
	ids := []Identity{{40, 1}, {44, 1}}
	for _, opens := range []int{1, 0} {
		details := r.Inspect(t.Context(), ids, FieldCommandLine)
		if calls := k.calls(); details[0].Known != 0 || details[0].Gone || details[1].CommandLine != "fine" || strings.Count(calls, "open 40") != opens {
			t.Errorf("details = %+v after %s", details, calls)
		}
	}

	close(unstick)
	for r.Inspect(t.Context(), ids, FieldCommandLine)[0].CommandLine != "stuck" {
		time.Sleep(time.Millisecond)
	}
}
