package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func powerShell(t testing.TB, script string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(stage.Tool(t, "pwsh"), "-NoProfile", "-NonInteractive", "-Command", script)
	cmd.Env = append(os.Environ(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "DOTNET_TieredPGO=0",
		"no_proxy=127.0.0.1,localhost,web1,web2", "EXPORTER="+stage.Exporter(t))
	return cmd
}

// PowerShell compares what it reads with its own view of the same process, which is stopped so that
// its figures hold still. .NET turns a CPU time into a float and rounds it down, so it can be 100 ns short:
// 0.41 s becomes 4,099,999 of those units.
func TestCIMFormatsReadBackInPowerShell(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		const script = `i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done; kill -STOP $$ # "é", 😀`
		pid := stage.Spawn(t, "sh", "-c", script)
		stage.AwaitState(t, pid, 'T')
		got := cliResultOf(t, powerShell(t, fmt.Sprintf(`
			$ErrorActionPreference = 'Stop'
			$own = Get-Process -Id %[1]d
			$json = & $env:EXPORTER census --format=cim-json | ConvertFrom-Json | Where-Object ProcessId -eq %[1]d
			$csv = & $env:EXPORTER census --format=cim-csv | ConvertFrom-Csv | Where-Object ProcessId -eq %[1]d
			$json.CreationDate.GetType().Name
			foreach ($p in $json, $csv) {
				$p.ParentProcessId, $p.Name, $p.CommandLine, $p.ThreadCount -join '|'
				$apart = ([datetime]$p.CreationDate).ToUniversalTime() - $own.StartTime.ToUniversalTime()
				@(
					$p.ExecutablePath -eq $own.Path
					$p.SessionId -eq $own.SessionId
					[math]::Abs($apart.TotalSeconds) -lt 2
					[math]::Abs([long]$p.WorkingSetSize - $own.WorkingSet64) -lt 1MB -and [long]$p.WorkingSetSize -gt 100KB
					([long]$p.UserModeTime - $own.UserProcessorTime.Ticks) -in 0, 1 -and [long]$p.UserModeTime -gt 0
					([long]$p.KernelModeTime - $own.PrivilegedProcessorTime.Ticks) -in 0, 1
				) -join ' '
			}`, pid))).exits(t, 0)
		if want := "DateTime\n" + strings.Repeat("1|sh|sh -c "+script+"|1\nTrue True True True True True\n", 2); got != want {
			t.Errorf("got:\n%swant:\n%s", got, want)
		}
	})
}

func TestTheDocumentedRecipeGivesTrueAgesInEveryTimeZone(t *testing.T) {
	t.Parallel()
	recipe := codeBlock(t, "migrating.md", "function Get-Census")
	isolated(t, func(t *testing.T) {
		for zone, offset := range map[string]int{"UTC": 0, "Asia/Tokyo": 9, "Pacific/Honolulu": -10} {
			cmd := powerShell(t, `
			$ErrorActionPreference = 'Stop'
			Set-Alias proctree_exporter $env:EXPORTER
			`+recipe+`
			$self = Get-Census | Where-Object ProcessId -eq $PID
			$hoursOld = [int]((Get-Date) - $self.CreationDate).TotalHours
			[TimeZoneInfo]::Local.BaseUtcOffset.Hours, $hoursOld -join ' '`)
			cmd.Env = append(cmd.Env, "TZ="+zone)
			if got, want := cliResultOf(t, cmd).exits(t, 0), fmt.Sprintln(offset, 0); got != want {
				t.Errorf("%s: the zone's offset and a new process's age in hours are %q, want %q", zone, got, want)
			}
		}
	})
}

// BenchmarkCIM times a fresh process that lists the same processes as JSON. Linux has no
// Get-CimInstance, so PowerShell is timed with Get-Process, which does less.
func BenchmarkCIM(b *testing.B) {
	contenders := []struct {
		name    string
		command func() *exec.Cmd
	}{
		{"census", func() *exec.Cmd { return exec.Command(stage.Exporter(b), "census", "--format=cim-json") }},
		{"powershell", func() *exec.Cmd {
			return powerShell(b, "Get-Process | Select-Object Id, Name, StartTime, WorkingSet64, SessionId | ConvertTo-Json -Compress")
		}},
	}
	stage.Exporter(b)
	if os.Getpid() == 1 { // under unshare, which also ends the crowd
		stage.Crowd(b, 1000)
	}
	for _, contender := range contenders {
		b.Run(contender.name, func(b *testing.B) {
			var listing string
			var cpu time.Duration
			for b.Loop() {
				cmd := contender.command()
				listing = cliResultOf(b, cmd).exits(b, 0)
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(float64(cpu)/float64(b.N), "cpu-ns/op")
			b.ReportMetric(float64(len(decodeDoc[[]struct{}](b, listing))), "processes")
		})
	}
}
