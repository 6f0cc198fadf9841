package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestModuleEndsNothingForAnEmptyInput(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		bystanders := stage.Crowd(t, 2)
		withModule(t, fmt.Sprintf(`
			$id = %d
			expect 'no match' (Get-Process nosuch* | Get-ProcTreeProcess | Stop-ProcTree -PassThru) ''
			expect 'no match, and a name' (Get-Process nosuch* | Get-ProcTreeProcess sleep | Stop-ProcTree -PassThru) ''
			expect 'an empty list' (@() | Get-ProcTreeProcess | Stop-ProcTree -PassThru) ''
			expect 'nothing to test' (@() | Test-ProcTreeProcess) ''
			expect 'nothing to end' (Get-Process nosuch* | Stop-ProcTree -PassThru) ''
			refuses 'takes no input' { @() | Get-ProcTreeOrphan | Stop-ProcTree -Force }

			# The script goes on after an error, as it does by default.
			$ErrorActionPreference = 'Continue'
			foreach ($empty in $null, '', @(), @($null), @('')) {
				foreach ($parameter in 'Name', 'ParentId', 'InputObject', 'Url') {
					$given = @{ $parameter = $empty }
					refuses '?' { Get-ProcTreeProcess @given | Stop-ProcTree }
				}
				foreach ($parameter in 'Id', 'Identity', 'InputObject', 'Process') {
					$given = @{ $parameter = $empty }
					refuses '?' { Stop-ProcTree @given }
				}
				refuses 'Kind' { Get-ProcTreeOrphan -Kind $empty }
				$null = failure { Get-ProcTreeProcess -Id $empty | Stop-ProcTree }
			}
			refuses 'GraceSeconds' { Stop-ProcTree $id -GraceSeconds $null }

			$copy = Get-ProcTreeProcess -Id $id | Select-Object *
			$deserialized = [Management.Automation.PSSerializer]::Deserialize([Management.Automation.PSSerializer]::Serialize((Get-Process -Id $id)))
			foreach ($other in $null, '', 'sleep', $id, @{}, [pscustomobject]@{ Id = $id; Name = 'sleep' }, [Diagnostics.Process]::new(), $copy, $deserialized) {
				refuses '?' { $other | Get-ProcTreeProcess | Stop-ProcTree }
				refuses '?' { $other | Stop-ProcTree }
				refuses 'Could not tell' { $other | Test-ProcTreeProcess }
				expect "the test of '$other'" ($other | Test-ProcTreeProcess -ErrorAction Ignore) True
			}`, bystanders[0]))
		expectAlive(t, bystanders...)
	})
}

func TestModuleProcessesWorkLikeThoseOfGetProcess(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		twins := stage.Crowd(t, 3)
		still := stage.Spawn(t, "sh", "-c", `i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done; kill -STOP $$`)
		stage.AwaitState(t, still, 'T')
		stage.Start(t, stage.Role{Name: "Worker.exe"})
		withModule(t, fmt.Sprintf(`
			$twin, $still = %d, %d
			$ours, $theirs = (Get-ProcTreeProcess -Id $still), (Get-Process -Id $still)
			foreach ($name in 'Id', 'Name', 'ProcessName', 'Path', 'Handles', 'HandleCount', 'SI', 'VM', 'Responding', 'HasExited', 'PriorityClass') {
				expect $name $ours.$name $theirs.$name
			}
			expect 'the parent' $ours.Parent.Id 1
			expect 'the threads' $ours.Threads.Count 1
			expect 'the start' ([int]($ours.StartTime - $theirs.StartTime).TotalSeconds) 0
			expect 'the CPU time' ($ours.CPU -gt 0 -and [math]::Abs($ours.CPU - $theirs.CPU) -lt 0.03) True
			foreach ($name in 'WS', 'WorkingSet', 'WorkingSet64') { expect $name ([math]::Abs($ours.$name - $theirs.$name) -lt 512KB -and $ours.$name -gt 0) True }
			expect 'no .exe' (Get-ProcTreeProcess worker).ProcessName Worker

			foreach ($filter in { $_.StartTime -lt (Get-Date).AddHours(-2) }, { $_.CPU -lt 0 }, { $_.WS -lt 1 }, { $_.VM -lt 1 }, { $_.Handles -lt 1 },
				{ $_.TotalProcessorTime -lt [timespan]::Zero }, { -not $_.Responding }, { -not $_.Parent }, { $_.Path -notlike '*/sleep' }) {
				expect $filter (Get-ProcTreeProcess sleep | Where-Object $filter | Stop-ProcTree -PassThru) ''
			}
			expect 'fresh ones' (Get-ProcTreeProcess sleep | Where-Object StartTime -lt (Get-Date).AddHours(-2) | Stop-ProcTree -PassThru) ''
			expect 'from Get-Process' (Get-Process -Id $twin, $still | Get-ProcTreeProcess sleep).Id $twin
			expect 'to Get-Process' (Get-ProcTreeProcess -Id $twin | Get-Process).Id $twin
			expect 'to Stop-Process' (Get-ProcTreeProcess -Id $twin | Stop-Process -PassThru).Id $twin
			expect 'it has ended' (Test-ProcTreeProcess $twin -WaitSeconds 600) False
			Get-ProcTreeProcess -Id (Start-Process sleep 2 -PassThru).Id | Wait-Process -Timeout 120`, twins[0], still))
		expectAlive(t, twins[1:]...)
	})
}

func TestModuleTakesTheObjectsOfStartProcess(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		bystander := stage.Spawn(t, "sleep", "900")
		withModule(t, `
			foreach ($stop in { $p | Stop-ProcTree -PassThru }, { Stop-ProcTree $p -PassThru }, { Stop-ProcTree -InputObject $p -PassThru },
				{ $p | Get-ProcTreeProcess | Stop-ProcTree -PassThru }, { Get-Process -Id $p.Id | Stop-ProcTree -PassThru }, { Stop-ProcTree "$($p.Id)" -PassThru }) {
				$p = shell 'sleep 900; :'
				while (-not (Get-ProcTreeProcess -ParentId $p.Id sleep)) {}
				expect 'it runs' ($p | Test-ProcTreeProcess) True
				expect $stop ((& $stop).ForEach({ $_.Program + ' ' + $_.Outcome })) 'sh ended sleep ended'
				expect 'it has ended' ($p | Test-ProcTreeProcess) False
				expect 'a second time' ($p | Stop-ProcTree -PassThru).Where({ $_.Outcome -ne 'gone' }) ''
			}

			$p = shell 'kill -STOP $$; exec sleep 900'
			while ((Get-Content /proc/$($p.Id)/stat) -notmatch '\) T') {}
			expect 'its first name' $p.Name sh
			sh -c "kill -CONT $($p.Id)"
			while (-not (Get-ProcTreeProcess sleep -Id $p.Id)) {}
			expect 'after an exec' ($p | Stop-ProcTree -PassThru).Outcome ended

			$p = shell 'exit 7'
			$p.WaitForExit()
			expect 'the exit code' ($p | Test-ProcTreeProcess -Detailed).ExitCode 7`)
		expectAlive(t, bystander)
	})
}

func TestModuleSparesTheProcessThatReusedAPid(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		// PowerShell is stopped while the pid is chosen, because one of its threads could take that pid and keep it.
		launcher := stage.File(t, "launch", `
			pid=$1; shift
			kill -STOP $PPID
			while grep -h ^State: /proc/$PPID/task/*/status | grep -qv stopped; do :; done
			until [ "$!" = $pid ]; do [ -z "$!" ] || kill $!; echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid; "$@" & done
			kill -CONT $PPID
			wait`)
		withModule(t, fmt.Sprintf(`
			function launch($name, $arguments, $id = 5000) {
				shell "exec sh %s $id $name $arguments"
				while (-not (Test-Path /proc/$id)) {}
				while (-not (Get-ProcTreeProcess $name -Id $id)) {}
			}
			function expectSpared($stale) {
				expect 'the test' ($stale | Test-ProcTreeProcess) False
				expect 'the list' ($stale | Get-ProcTreeProcess) ''
				$stale | Stop-ProcTree
				expect 'the stranger' (Test-ProcTreeProcess 5000) True
			}
			$parent = launch sleep 900
			$ours, $dated, $undated = (Get-ProcTreeProcess -Id 5000), (Get-Process -Id 5000), (Get-Process -Id 5000)
			$null = $dated.StartTime
			Stop-Process 5000
			$parent.WaitForExit()

			$parent = launch sleep 900
			expectSpared $ours
			expectSpared $dated
			Stop-Process 5000
			$parent.WaitForExit()

			$parent = launch tail '-f /dev/null'
			refuses 'was sleep and is now tail' { $undated | Stop-ProcTree }
			refuses 'was sleep and is now tail' { $undated | Get-ProcTreeProcess }
			expect 'the stranger' (Test-ProcTreeProcess 5000) True

			$started = shell 'exec sleep 900'
			$started.Kill()
			$started.WaitForExit()
			$null = launch sleep 900 $started.Id
			expect 'the test' ($started | Test-ProcTreeProcess) False
			$started | Stop-ProcTree
			expect 'the stranger' (Test-ProcTreeProcess $started.Id) True`, launcher))
	})
}

func TestModuleEndsNothingThatAnUnknownValueLetThrough(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server, workers := stage.Serve(t), stage.Crowd(t, 3)
		withModule(t, fmt.Sprintf(`
			$url, $first, $second = '%s', %d, %d
			Set-StrictMode -Off
			refuses 'unknown: CommandLine' { Get-ProcTreeProcess sleep -Url $url | Where-Object CommandLine -notmatch 900 | Stop-ProcTree }
			refuses 'unknown: Responding' { Get-ProcTreeProcess sleep -Url $url | Where-Object { -not $_.Responding } | Stop-ProcTree }
			refuses 'unknown: Id' { Get-ProcTreeProcess sleep -Url $url | Where-Object Id -ne $first | Stop-ProcTree }
			refuses 'unknown: PageFileUsage' { Get-ProcTreeProcess sleep | Sort-Object PageFileUsage | Select-Object -First 1 | Stop-ProcTree }

			$small = Get-ProcTreeProcess sleep | Where-Object PageFileUsage -lt 1
			$null = $small | ConvertTo-Csv
			refuses 'unknown: PageFileUsage' { $small | Stop-ProcTree }
			refuses 'unknown: PageFileUsage' { $small | Get-ProcTreeProcess | Stop-ProcTree }

			foreach ($logged in (Get-ProcTreeProcess -Id $first), (Get-ProcTreeProcess -Id $second -Url $url)) {
				expect 'an unknown value' ($null -eq ($logged | Select-Object *).PageFileUsage) True
				expect 'as CSV' ($logged | ConvertTo-Csv | ConvertFrom-Csv).Identity $logged.Identity
				expect 'as JSON' ($logged | ConvertTo-Json -Depth 1 | ConvertFrom-Json).Identity $logged.Identity
				$null = $logged | Out-String
				$null = $logged | Format-List * | Out-String
				expect 'after logging' ($logged | Where-Object StartTime -lt (Get-Date) | Stop-ProcTree -PassThru).Outcome ended
			}`, server.URL, workers[0], workers[1]))
		expectAlive(t, workers[2])
	})
}

func TestModuleEndsNoProcessThatItCannotRead(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		victim := stage.Spawn(t, "sleep", "900")
		release := stage.Jam(t, fmt.Sprintf("/proc/%d/stat", victim))
		withModule(t, fmt.Sprintf(`
			$old = Get-ProcTreeProcess -Id %d | Where-Object StartTime -lt (Get-Date).AddHours(-2)
			expect 'its state' $old.State unverifiable
			refuses 'no identity' { $old | Stop-ProcTree }
			refuses 'is null' { $old | Stop-Process }`, victim))
		release()
		expectAlive(t, victim)
	})
}

func TestModuleEndsNothingForAProcessOfAnotherHost(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		const pid = 5000                    // of a sleep on each host
		stage.Reuse(t, pid, "sleep", "900") // first, or a thread of the other exporter could take that pid
		other := stage.StartServer(t, exec.Command(stage.Tool(t, "unshare"), "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c",
			fmt.Sprintf(`echo %d >/proc/sys/kernel/ns_last_pid; sleep 900 & exec "$0" --web.listen-address=127.0.0.1:0`, pid-1), stage.Exporter(t)))
		withModule(t, fmt.Sprintf(`
			$url, $id = '%s', %d
			$foreign = Get-ProcTreeProcess sleep -Url $url
			expect 'its id' $foreign.ProcessId $id
			expect 'the test there' ($foreign | Test-ProcTreeProcess -Url $url) True
			refuses 'another host' { $foreign | Test-ProcTreeProcess }
			refuses 'another host' { $foreign | Stop-ProcTree }
			refuses 'is null' { $foreign | Stop-Process }
			refuses 'is null' { Stop-Process -Id $foreign.Id }
			refuses 'cannot be bound' { $foreign | Get-ProcTreeProcess | Stop-ProcTree }
			refuses 'another host' { Get-Process -Id $id | Get-ProcTreeProcess -Url $url }
			refuses 'another host' { Get-Process -Id $id | Test-ProcTreeProcess -Url $url }
			expect 'the other sleep' ($foreign | Test-ProcTreeProcess -Url $url) True`, other.URL, pid))
		expectAlive(t, pid)
	})
}

func TestModuleReportsThatTheExporterRefusesIt(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/processes" && r.URL.Path != "/api/v1/probe" {
			t.Errorf("asked for %s", r.URL)
		}
		http.Error(w, `{"error":"start the exporter with --web.expose-processes"}`, http.StatusForbidden)
	}))
	defer server.Close()
	withModule(t, `$url = '`+server.URL+`'
		refuses '403*--web.expose-processes' { Get-ProcTreeProcess -Url $url -ErrorAction SilentlyContinue }
		refuses '403*--web.expose-processes' { Test-ProcTreeProcess 5 -Url $url }
		expect 'the answer' (Test-ProcTreeProcess 5 -Url $url -ErrorAction SilentlyContinue) True`)
}
