package snapshot

import (
	"slices"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/bpf"
)

// These rows come only from races that no test can stage at will.
func TestBPFRowsFromRaces(t *testing.T) {
	rows := bpfRows{names: map[string]string{}}
	for _, row := range []bpf.Row{
		{PID: 5, Threads: 2},
		{PID: 9, Threads: 2, Torn: true},
		{PID: 5, Threads: 1},               // again, through a thread that ended
		{PID: 3, Threads: 1},               // only through a thread that execs
		{Threads: 1},                       // reaped
		{PID: 12, Threads: 1, State: 0x10}, // about to be
	} {
		rows.add(&row, nil)
	}
	c := rows.census()

	var pids []int
	for _, p := range c.Processes {
		pids = append(pids, p.PID)
		if want := p.PID != 9; p.Known.Has(FieldCPU) != want || p.Known.Has(FieldFaults) != want || p.State != Alive {
			t.Errorf("row = %+v", p)
		}
	}
	if !slices.Equal(pids, []int{3, 5, 9}) || c.Omitted != 2 {
		t.Errorf("pids %v, and %d omitted", pids, c.Omitted)
	}
}

func TestRunTimeIsDividedAsProcfsDoes(t *testing.T) {
	for name, c := range map[string]struct {
		row          bpf.Row
		user, system uint64
	}{
		"never sampled":    {bpf.Row{RunTime: 100}, 100, 0},
		"only in system":   {bpf.Row{RunTime: 100, SystemTime: 4}, 0, 100},
		"in ratio":         {bpf.Row{RunTime: 100, UserTime: 12, SystemTime: 4}, 75, 25},
		"years of it":      {bpf.Row{RunTime: 4e17, UserTime: 3e17, SystemTime: 1e17}, 3e17, 1e17},
		"system shown":     {bpf.Row{RunTime: 100, UserTime: 12, SystemTime: 4, ShownSystemTime: 40}, 60, 40},
		"user shown":       {bpf.Row{RunTime: 100, UserTime: 12, SystemTime: 4, ShownUserTime: 90}, 90, 10},
		"shown in between": {bpf.Row{RunTime: 100, ShownUserTime: 101, ShownSystemTime: 2}, 101, 2},
	} {
		if user, system := divideRunTime(&c.row); user != c.user || system != c.system {
			t.Errorf("%s: %d and %d, want %d and %d", name, user, system, c.user, c.system)
		}
	}
}

func TestOnlyAProcessThatLastedCanBeMissed(t *testing.T) {
	c := &Census{Processes: []Process{{PID: 1}, {PID: 4}}}
	if pid, missed := missedPID(c, []int{1, 2, 4}, []int{1, 4, 5}); missed {
		t.Errorf("pid %d came or went, and was not missed", pid)
	}
	if pid, missed := missedPID(c, []int{1, 2, 3, 4}, []int{1, 3, 4}); !missed || pid != 3 {
		t.Errorf("missed = %d, %v", pid, missed)
	}
}
