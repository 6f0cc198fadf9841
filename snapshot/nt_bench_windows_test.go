package snapshot_test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/proctreeexporter/proctree_exporter/internal/stage"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

var suspended = flag.Int("suspended", 0, "how many suspended processes BenchmarkWindows adds to the host")

// BenchmarkWindows compares three ways to list the host's processes. It fails unless each lists all
// the processes that it added.
func BenchmarkWindows(b *testing.B) {
	for range *suspended {
		startSuspended(b, "")
	}
	measure := func(b *testing.B, list func() (listed, children int)) {
		var listed, children int
		for b.Loop() {
			listed, children = list()
		}
		if listed == 0 || children != *suspended {
			b.Fatalf("listed %d processes, and %d of the %d that were added", listed, children, *suspended)
		}
		b.ReportMetric(float64(listed), "processes")
	}
	added := func(ppid int, name string) bool {
		return ppid == os.Getpid() && strings.EqualFold(name, "hostname.exe")
	}

	b.Run("census", func(b *testing.B) {
		r := open(b, snapshot.Options{})
		measure(b, func() (listed, children int) {
			c := take(b, r)
			for i := range c.Processes {
				if added(c.Processes[i].PPID, c.Processes[i].Name) {
					children++
				}
			}
			return len(c.Processes), children
		})
	})

	b.Run("toolhelp", func(b *testing.B) {
		measure(b, func() (listed, children int) {
			h, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
			stage.Must(b, err)
			entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
			for err = windows.Process32First(h, &entry); err == nil; err = windows.Process32Next(h, &entry) {
				if listed++; added(int(entry.ParentProcessID), windows.UTF16ToString(entry.ExeFile[:])) {
					children++
				}
			}
			if !errors.Is(err, windows.ERROR_NO_MORE_FILES) {
				b.Fatal(err)
			}
			stage.Must(b, windows.CloseHandle(h))
			return listed, children
		})
	})

	b.Run("cim", func(b *testing.B) {
		shell := stage.Tool(b, "powershell", "pwsh")
		measure(b, func() (listed, children int) {
			out, err := exec.Command(shell, "-NoProfile", "-NonInteractive", "-Command",
				"ConvertTo-Json -Compress @(Get-CimInstance Win32_Process | Select-Object ProcessId,ParentProcessId,Name,WorkingSetSize)").Output()
			stage.Must(b, err)
			var rows []struct {
				ParentProcessID int
				Name            string
			}
			stage.Must(b, json.Unmarshal(out, &rows))
			for _, p := range rows {
				if added(p.ParentProcessID, p.Name) {
					children++
				}
			}
			return len(rows), children
		})
	})
}
