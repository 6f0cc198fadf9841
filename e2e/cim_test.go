package e2e

import (
	"encoding/csv"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

var cimProperties = []string{
	"ProcessId", "ParentProcessId", "Name", "ExecutablePath", "CommandLine", "CreationDate",
	"WorkingSetSize", "ThreadCount", "SessionId", "KernelModeTime", "UserModeTime",
	"HandleCount", "VirtualSize", "PageFileUsage", "PeakWorkingSetSize", "PeakPageFileUsage", "PeakVirtualSize", "PrivatePageCount", "PageFaults",
	"ReadOperationCount", "WriteOperationCount", "OtherOperationCount", "ReadTransferCount", "WriteTransferCount", "OtherTransferCount",
}

func TestCIMFormatsHaveTheClassProperties(t *testing.T) {
	actor := stage.Start(t, stage.Role{Name: "=1+2.exe", Args: []string{stagedSecret, "a,\"b\"\nc"}}) // any other name is cut after "="

	text := censusText(t, pidFlag(actor.PID), "--format=cim-json")
	list := decodeDoc[[]map[string]json.RawMessage](t, text)
	if len(list) != 1 || !slices.Equal(slices.Sorted(maps.Keys(list[0])), slices.Sorted(slices.Values(cimProperties))) {
		t.Fatalf("got %s", text)
	}
	expectText(t, text, `"Name":"=1+2`, stagedSecret)
	if !regexp.MustCompile(`"CreationDate":"\\/Date\(\d{13}\)\\/"`).MatchString(text) {
		t.Errorf("no date as Windows PowerShell writes it in %s", text)
	}

	text = censusText(t, pidFlag(actor.PID), "--format=cim-csv")
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(rows) != 2 || strings.Count(text, "\n") != 2 || !slices.Equal(rows[0], cimProperties) {
		t.Fatalf("%v in %s", err, text)
	}
	row := rows[1]
	if row[0] != strconv.Itoa(actor.PID) || row[1] != strconv.Itoa(os.Getpid()) || !strings.HasPrefix(row[2], "'=1+2") || row[3] == "" {
		t.Errorf("got %q", row)
	}
	expectText(t, row[4], stagedSecret, `"\nc`)
}

// cimFigures has the numbers of one process. A null is nil.
type cimFigures struct {
	WorkingSetSize, HandleCount, VirtualSize, PeakWorkingSetSize, PeakVirtualSize, PageFileUsage *uint64
	WriteOperationCount, WriteTransferCount, OtherOperationCount                                 *uint64
}

func TestCIMResourcesOfARealProcess(t *testing.T) {
	// The kernel counts these writes, and no storage does.
	const writes, size = 100, 1 << 20
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	stage.Must(t, err)
	defer null.Close()
	for range writes {
		_, err := null.Write(make([]byte, size))
		stage.Must(t, err)
	}

	for _, source := range []string{"--no-zombies", "--url=" + stage.Serve(t, "--census.source="+plainSource()).URL} {
		text := censusText(t, source, pidFlag(os.Getpid()), "--format=cim-json")
		got := decodeDoc[[]cimFigures](t, text)[0]
		windows, mac := runtime.GOOS == "windows", runtime.GOOS == "darwin"
		if got.HandleCount == nil || got.VirtualSize == nil || (got.PeakWorkingSetSize == nil) != mac || (got.WriteTransferCount == nil) != mac ||
			(got.PageFileUsage != nil) != windows || (got.OtherOperationCount != nil) != windows {
			t.Fatalf("with %s, the wrong properties are null: %s", source, text)
		}
		if mac {
			continue
		}
		if peak := *got.PeakWorkingSetSize << 10; peak < *got.WorkingSetSize/2 || peak > *got.PeakVirtualSize {
			t.Errorf("with %s, PeakWorkingSetSize is not in KiB: %s", source, text)
		}
		// Wine counts no I/O.
		if !windows && (*got.WriteOperationCount < writes || *got.WriteTransferCount < writes*size || *got.HandleCount < 4) {
			t.Errorf("with %s, after %d writes of %d bytes: %s", source, writes, size, text)
		}
	}
}

func TestThePrivateWorkingSetIsGivenOnlyWhereTheSystemHasIt(t *testing.T) {
	type process struct {
		Resident  uint64 `json:"resident_bytes"`
		Resources struct {
			Private *uint64 `json:"private_resident_bytes"`
		}
	}
	text := censusText(t, pidFlag(stage.Start(t, stage.Role{}).PID), "--resources", "--format=json")
	got := decodeDoc[struct{ Processes []process }](t, text).Processes[0]
	private := got.Resources.Private
	if has := runtime.GOOS == "windows" && !stage.UnderWine(); (private != nil) != has || has && (*private == 0 || *private > got.Resident) {
		t.Errorf("got %s", text)
	}
}

// plainSource keeps an exporter on Linux from loading BPF, after which it gives up the right to read the I/O of root.
func plainSource() string {
	if runtime.GOOS == "linux" {
		return "procfs"
	}
	return "auto"
}
