package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

func TestModuleAsksManyHosts(t *testing.T) {
	t.Parallel()
	onTheHostsOfTheManual(t, func(t *testing.T, worker, _ int) {
		other := stage.StartServer(t, exec.Command(stage.Tool(t, "unshare"), "--pid", "--fork", "--kill-child", "--mount-proc", "--uts", "sh", "-c",
			`echo other >/proc/sys/kernel/hostname; (setsid sleep 900 >/dev/null 2>&1 &); exec "$0" --web.listen-address=127.0.0.1:0`, stage.Exporter(t)))
		withModule(t, fmt.Sprintf(`
			$worker, $other, $web1, $web2, $down = %d, '%s/', 'http://web1:10137/', 'http://web2:10137/', 'http://web1:1/'
			$all = Get-ProcTreeProcess worker, sleep -Url $web1, $other, $web2 | Where-Object { $_.Name -eq 'worker' -or $_.Url -eq $other }
			expect 'the hosts' $all.CSName 'web1 other web2'
			expect 'the addresses' $all.Url "$web1 $other $web2"
			expect 'the table' ([regex]::Matches(($all | Out-String), 'CSName: \w+').Value) 'CSName: web1 CSName: other CSName: web2'
			expect 'each where it was listed' ($all | Test-ProcTreeProcess -Url $web1, $other, $web2 -Detailed).ForEach({ $_.CSName + ' ' + $_.Verdict }) 'web1 alive other alive web2 alive'
			expect 'one id' (Test-ProcTreeProcess $worker -Url $web1, $down -Detailed).ForEach({ $_.Url + $_.Verdict }) "${web1}alive ${down}unverifiable"
			$trees = Get-ProcTreeOrphan -Url $web1, $web2 | Where-Object Name -eq leak
			expect 'the hosts of orphans' ($trees.CSName + $trees.Processes.CSName) 'web1 web2 web1 web2'

			refuses 'web1:1/' { Get-ProcTreeProcess worker -Url $down, $web2 }
			expect 'the others' (Get-ProcTreeProcess worker -Url $down, $web2 -ErrorAction Ignore).CSName web2
			refuses 'web1:1/*web2:1/' { Get-ProcTreeProcess -Url $down, http://web2:1 -ErrorAction SilentlyContinue }
			$ErrorActionPreference = 'Continue'
			foreach ($list in { Get-ProcTreeProcess worker -Url $down, $web2 }, { Get-ProcTreeOrphan -Url $down, $web2 }) {
				$errors, $rows = (& $list 2>&1).Where({ $_ -is [Management.Automation.ErrorRecord] }, 'Split')
				expect "a host is down in {$list}" ("$($errors.TargetObject)", ($rows.CSName | Select-Object -Unique)) "$down web2"
			}`, worker, other.URL))
	})
}

func TestModuleSaysThatCommandLinesAreWithheld(t *testing.T) {
	t.Parallel()
	onTheHostsOfTheManual(t, func(t *testing.T, worker, _ int) {
		printed := withModule(t, fmt.Sprintf(`
			$worker, $withholds, $shows = %d, 'http://localhost:10137', 'http://web1:10137'
			refuses '403*--web.expose-cmdline' { Get-ProcTreeProcess -CommandLine *job-42* -Url $withholds -ErrorAction SilentlyContinue }
			foreach ($from in @{}, @{ Url = $shows }) {
				expect 'found' (Get-ProcTreeProcess worker -CommandLine nothing, *JOB-42 @from).ProcessId $worker
				expect 'not found' (Get-ProcTreeProcess worker -CommandLine *job-43 @from) ''
			}
			$processes, $trees = (Get-ProcTreeProcess -Url $withholds), (Get-ProcTreeOrphan -Url $withholds)
			$again, $shown = (Get-ProcTreeProcess -Url $withholds), (@(Get-ProcTreeProcess -Url $shows) + (Get-ProcTreeOrphan -Url $shows))
			$WarningPreference = 'Continue'
			$null = $processes | Where-Object Name -eq worker | Out-String
			$null = $shown | Where-Object CommandLine -match job-42
			'-'
			$processes | Where-Object CommandLine -match job-42
			'-'
			$trees | Where-Object { $_.Processes.ExecutablePath -like '*leak' }
			'-'
			$again | Where-Object Path -like *worker`, worker))
		var warnings []int
		for part := range strings.SplitSeq(printed, "-\n") {
			warnings = append(warnings, strings.Count(part, "withholds CommandLine"))
		}
		if fmt.Sprint(warnings) != "[0 1 1 1]" {
			t.Errorf("want one warning for each filter on a withheld value, got:\n%s", printed)
		}
	})
}
