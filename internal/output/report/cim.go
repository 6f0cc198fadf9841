package report

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// cimProcess has the properties of Win32_Process, in that class's units.
type cimProcess struct {
	ProcessID       int      `json:"ProcessId"`
	ParentProcessID *int     `json:"ParentProcessId"`
	Name            *string  `json:"Name"`
	ExecutablePath  *string  `json:"ExecutablePath"`
	CommandLine     *string  `json:"CommandLine"`
	CreationDate    *cimDate `json:"CreationDate"`
	WorkingSetSize  *uint64  `json:"WorkingSetSize"`
	ThreadCount     *int     `json:"ThreadCount"`
	SessionID       *int     `json:"SessionId"`
	KernelModeTime  *int64   `json:"KernelModeTime"`
	UserModeTime    *int64   `json:"UserModeTime"`

	HandleCount         *uint64 `json:"HandleCount"`
	VirtualSize         *uint64 `json:"VirtualSize"`
	PageFileUsage       *uint64 `json:"PageFileUsage"`      // KiB
	PeakWorkingSetSize  *uint64 `json:"PeakWorkingSetSize"` // KiB, though WorkingSetSize is in bytes
	PeakPageFileUsage   *uint64 `json:"PeakPageFileUsage"`  // KiB
	PeakVirtualSize     *uint64 `json:"PeakVirtualSize"`
	PrivatePageCount    *uint64 `json:"PrivatePageCount"` // bytes, in spite of its name
	PageFaults          *uint64 `json:"PageFaults"`
	ReadOperationCount  *uint64 `json:"ReadOperationCount"`
	WriteOperationCount *uint64 `json:"WriteOperationCount"`
	OtherOperationCount *uint64 `json:"OtherOperationCount"`
	ReadTransferCount   *uint64 `json:"ReadTransferCount"`
	WriteTransferCount  *uint64 `json:"WriteTransferCount"`
	OtherTransferCount  *uint64 `json:"OtherTransferCount"`
}

// cimHeader may get new columns only at its end, because some consumers read columns by position.
const cimHeader = `"ProcessId","ParentProcessId","Name","ExecutablePath","CommandLine","CreationDate",` +
	`"WorkingSetSize","ThreadCount","SessionId","KernelModeTime","UserModeTime",` +
	`"HandleCount","VirtualSize","PageFileUsage","PeakWorkingSetSize","PeakPageFileUsage","PeakVirtualSize","PrivatePageCount","PageFaults",` +
	`"ReadOperationCount","WriteOperationCount","OtherOperationCount","ReadTransferCount","WriteTransferCount","OtherTransferCount"`

type cimDate time.Time

// MarshalJSON writes a date as Windows PowerShell does.
// ConvertFrom-Json reads this form as a date in every version, but reads an ISO 8601 string as a date only since version 6.
func (d cimDate) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, `"\/Date(%d)\/"`, time.Time(d).UnixMilli()), nil
}

// String is the form for CSV. PowerShell's own CSV dates depend on the locale, but this form casts to
// [datetime] in every locale.
func (d cimDate) String() string { return time.Time(d).UTC().Format("2006-01-02T15:04:05.000Z") }

// cim omits zombies unless they are asked for.
// Win32_Process does not list zombies, so its consumers assume that every listed process is alive.
func (c *Census) cim(zombies bool) []cimProcess {
	ticks := func(seconds *float64) *int64 {
		return Known(int64(math.Round(fact.OrZero(seconds)*1e7)), seconds != nil)
	}
	kibibytes := func(bytes *uint64) *uint64 { return Known(fact.OrZero(bytes)>>10, bytes != nil) }
	list := make([]cimProcess, 0, len(c.Processes))
	for _, p := range c.Processes {
		if zombies || !p.is(snapshot.Zombie) {
			r := fact.OrZero(p.Resources)
			list = append(list, cimProcess{
				ProcessID: p.PID, ParentProcessID: p.PPID, Name: p.Name, ExecutablePath: p.Executable, CommandLine: p.Cmdline,
				CreationDate: (*cimDate)(p.Started), WorkingSetSize: p.ResidentBytes, ThreadCount: p.Threads, SessionID: p.Session,
				KernelModeTime: ticks(p.SystemSeconds), UserModeTime: ticks(p.UserSeconds),
				HandleCount: r.Descriptors, VirtualSize: r.VirtualBytes, PageFileUsage: kibibytes(r.CommittedBytes),
				PeakWorkingSetSize: kibibytes(r.PeakResidentBytes), PeakPageFileUsage: kibibytes(r.PeakCommittedBytes),
				PeakVirtualSize: r.PeakVirtualBytes, PrivatePageCount: r.PrivateBytes, PageFaults: r.PageFaults,
				ReadOperationCount: r.ReadOperations, WriteOperationCount: r.WriteOperations, OtherOperationCount: r.OtherOperations,
				ReadTransferCount: r.ReadBytes, WriteTransferCount: r.WriteBytes, OtherTransferCount: r.OtherBytes,
			})
		}
	}
	return list
}

// cimCSV writes CSV as ConvertTo-Csv does: every value is quoted, and null is an empty field. encoding/csv cannot do this.
func cimCSV(list []cimProcess) []byte {
	newline := "\n"
	if runtime.GOOS == "windows" {
		newline = "\r\n"
	}
	out := []byte(cimHeader + newline)
	for _, p := range list {
		out = append(out, strings.Join([]string{
			cell(&p.ProcessID), cell(p.ParentProcessID), cell(p.Name), cell(p.ExecutablePath), cell(p.CommandLine), cell(p.CreationDate),
			cell(p.WorkingSetSize), cell(p.ThreadCount), cell(p.SessionID), cell(p.KernelModeTime), cell(p.UserModeTime),
			cell(p.HandleCount), cell(p.VirtualSize), cell(p.PageFileUsage), cell(p.PeakWorkingSetSize),
			cell(p.PeakPageFileUsage), cell(p.PeakVirtualSize), cell(p.PrivatePageCount), cell(p.PageFaults),
			cell(p.ReadOperationCount), cell(p.WriteOperationCount), cell(p.OtherOperationCount),
			cell(p.ReadTransferCount), cell(p.WriteTransferCount), cell(p.OtherTransferCount),
		}, ",")+newline...)
	}
	return out
}

// cell formats one CSV field, so that a spreadsheet does not run the value as a formula. It also escapes line breaks,
// because PowerShell splits a program's output into lines before ConvertFrom-Csv sees the quotes.
func cell[T int | int64 | uint64 | string | cimDate](value *T) string {
	if value == nil {
		return ""
	}
	text := fmt.Sprint(*value)
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		text = "'" + text
	}
	return `"` + strings.ReplaceAll(Printable(text), `"`, `""`) + `"`
}
