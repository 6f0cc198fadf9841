package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

const moduleDir = "../deploy/powershell/ProcTree"

// withModule runs a script as a careful user would, with the exporter on the PATH. In it, "expect NAME GOT WANT"
// prints a line if the two differ as text, "failure { ... }" returns the messages of the errors of a block, and
// "refuses TEXT { ... }" expects a block to fail with that text. "shell SCRIPT" is Start-Process -PassThru of a
// shell that does not hold the test's pipes.
func withModule(t *testing.T, script string, environment ...string) (printed string) {
	t.Helper()
	cmd := powerShell(t, `
		Set-StrictMode -Version Latest
		$ErrorActionPreference = 'Stop'
		$WarningPreference = 'SilentlyContinue' # the view is that of a pid namespace
		Import-Module `+moduleDir+`
		function expect($name, $got, $want) { if ("$got" -cne "$want") { "WRONG ${name}: got '$got', want '$want'" } }
		function failure($block) { try { (& $block 2>&1).Where({ $_ -is [Management.Automation.ErrorRecord] }) -join ' ' } catch { "$_" } }
		function refuses($text, $block) { $got = failure $block; if ($got -notlike "*$text*") { "WRONG {$block}: got '$got', want '$text'" } }
		function shell($script) { Start-Process sh ('-c "exec >/dev/null 2>&1; ' + $script + '"') -PassThru }
		`+script+`
		'the script has ended'`)
	cmd.Env = append(append(cmd.Env, "PATH="+filepath.Dir(stage.Exporter(t))+":"+os.Getenv("PATH")), environment...)
	printed = cliResultOf(t, cmd).exits(t, 0)
	if strings.Contains(printed, "WRONG ") || !strings.Contains(printed, "the script has ended") {
		t.Errorf("the script printed:\n%s", printed)
	}
	return printed
}

func TestModuleGivesLocalTimesInEveryTimeZone(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server, _, _ := stageTrouble(t)
		server.Await(t, stage.Samples{`orphan_trees{kind="abandoned"}`: 1})
		worker := stage.Start(t, stage.Role{Name: "worker"})
		for zone, offset := range map[string]int{"UTC": 0, "Asia/Tokyo": 9, "Pacific/Honolulu": -10} {
			withModule(t, fmt.Sprintf(`
				expect 'the offset' ([TimeZoneInfo]::Local.BaseUtcOffset.Hours) %d
				$hoursOld = @(
					Get-ProcTreeProcess -Id $PID
					Get-ProcTreeProcess -Id $PID -Url %[2]s
					Get-ProcTreeOrphan -Url %[2]s
					Test-ProcTreeProcess $PID -Detailed
				).ForEach({ [int]((Get-Date) - $_.CreationDate).TotalHours })
				expect 'the ages' $hoursOld '0 0 0 0'
				%s`, offset, server.URL, codeBlock(t, "migrating.md", "AddHours(-2) | Stop-ProcTree")), "TZ="+zone)
			expectAlive(t, worker.PID)
		}
	})
}

func TestModuleListsProcesses(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		boss := stage.Start(t, stage.Role{Name: "boss", Neglect: true, Children: []stage.Role{
			{Name: "Worker.exe", Children: []stage.Role{{Name: "helper"}}}, {Name: "task", Exit: true},
		}})
		stage.AwaitState(t, boss.Children[1].PID, 'Z')
		still := stage.Spawn(t, "sh", "-c", `i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done; kill -STOP $$ # "é", 😀`)
		stage.AwaitState(t, still, 'T')
		proxy := serveBehindProxy(t, "--web.expose-cmdline")
		proxy.User = nil
		withModule(t, fmt.Sprintf(`
			$boss, $still, $url = %d, %d, '%s'
			$ops = [pscredential]::new('ops', (ConvertTo-SecureString 'p@ss' -AsPlainText -Force))
			$cim = proctree_exporter census --format=cim-json --pid $still 2>$null | ConvertFrom-Json
			$cim.CreationDate = $cim.CreationDate.ToLocalTime()
			foreach ($from in @{}, @{ Url = $url; Credential = $ops }) {
				$process = Get-ProcTreeProcess -Id $still @from
				foreach ($property in $cim.PSObject.Properties) { expect $property.Name $process.($property.Name) $property.Value }
				expect 'the user' $process.UserName ([Environment]::UserName)
				expect 'by name' (Get-ProcTreeProcess worker, 'HELP*' @from).Name 'Worker.exe helper'
				expect 'children' (Get-ProcTreeProcess -ParentId $boss @from).Name 'Worker.exe'
				expect 'descendants' (Get-ProcTreeProcess -ParentId $boss -Recurse @from).Name 'Worker.exe helper'
				expect 'with zombies' (Get-ProcTreeProcess -ParentId $boss -IncludeZombie @from).State 'alive zombie'
				expect 'two filters' @(Get-ProcTreeProcess boss -Id $still @from).Count 0
				expect 'the id 0' @(Get-ProcTreeProcess -Id 0 @from).Count 0
			}
			$null = Get-ProcTreeProcess -WarningVariable warnings
			expect 'the warning' ($warnings -like '*pid_namespace*').Count 1
			refuses 'null or empty' { Get-ProcTreeProcess -Id $null }
			refuses '401' { Get-ProcTreeProcess -Url $url -ErrorAction SilentlyContinue }
			$env:PATH = '/nowhere'
			expect 'no program' (failure { Get-ProcTreeProcess -ErrorAction SilentlyContinue }) 'proctree_exporter is not on the PATH.'
			expect 'only a URL' (Get-ProcTreeProcess boss -Url $url -Credential $ops).ProcessId $boss`, boss.PID, still, proxy))
	})
}

func TestModuleKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		date := stage.Start(t, stage.Role{Comm: new([]byte("/Date(0)/"))})
		escape := stage.Start(t, stage.Role{Comm: new([]byte("\x1b[2J$(id)"))})
		printed := withModule(t, fmt.Sprintf(`
			$PSStyle.OutputRendering = 'Ansi' # which passes escapes on
			expect 'a name like a date' (Get-ProcTreeProcess -Id %d).Name '/Date(0)/'
			expect 'an escape' (Get-ProcTreeProcess -Id %[2]d).Name ([char]27 + '[2J$(id)')
			Get-ProcTreeProcess -Id %[2]d | Out-String -Width 120
			Stop-ProcTree %[2]d -WhatIf`, date.PID, escape.PID))
		if strings.Count(printed, "?[2J$(id)") != 2 || strings.Contains(printed, "\x1b[2J") {
			t.Errorf("the table and the question are %q", printed)
		}
	})
}

func TestModuleNeverTakesDoubtForDeath(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server, zombie, live := stage.Serve(t), stage.Zombie(t, 7), stage.Start(t, stage.Role{})
		withModule(t, fmt.Sprintf(`
			$url, $zombie, $live, $pidFile = '%s', %d, %d, '%s'
			foreach ($from in @{}, @{ Url = $url }) {
				expect 'alive' (Test-ProcTreeProcess $live @from) True
				expect 'a zombie' (Test-ProcTreeProcess $zombie @from) False
				expect 'its code' (Test-ProcTreeProcess $zombie -Detailed @from).ExitCode 7
				expect 'no such id' (Test-ProcTreeProcess 99999 @from) False
				expect 'a reused id' (Test-ProcTreeProcess $live -Identity "${live}:1" @from) False
				expect 'piped' (Get-ProcTreeProcess -Id $live, $zombie -IncludeZombie | Test-ProcTreeProcess @from) 'False True'
			}
			$global:LASTEXITCODE = 0
			expect 'a pid file' (Test-ProcTreeProcess -PidFile $pidFile) True
			expect 'an early end' (Test-ProcTreeProcess (Start-Process sleep 0.5 -PassThru).Id -WaitSeconds 3600) False
			expect 'the exit code' $LASTEXITCODE 0

			$foreign = Get-ProcTreeProcess -Id $zombie -IncludeZombie
			$foreign.Origin = 'another boot'
			foreach ($doubt in @{ PidFile = '/no/such/file' }, @{ Id = 99999; Url = "$url/nothing" }, @{ InputObject = $foreign }) {
				expect 'the answer' (Test-ProcTreeProcess @doubt -ErrorAction SilentlyContinue) True
				refuses 'Could not tell' { Test-ProcTreeProcess @doubt }
				expect 'the verdict' (Test-ProcTreeProcess @doubt -Detailed).Verdict unverifiable
			}`, server.URL, zombie.PID, live.PID, stage.File(t, "a b.pid", fmt.Sprint(live.PID, "\r\n"))))
	})
}

func TestModuleEndsOnlyWhatWasMeant(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		stageShell(t, `(daemon 900 &)`, "daemon")
		server, careless, launcher := stageTrouble(t)
		server.Await(t, orphanTotals(1, 1, 0))
		withModule(t, fmt.Sprintf(`
			$url, $careless, $launcher = '%s', %d, %d
			$leak = Get-ProcTreeOrphan -Url $url -Kind abandoned
			expect 'the leak' ($leak.Processes.Name, $leak.FormerParentId, $leak.FormerParentName | Write-Output) "browser renderer $launcher launcher"
			expect 'its memory' $leak.WorkingSetSize ($leak.Processes[0].WorkingSetSize + $leak.Processes[1].WorkingSetSize)
			expect 'its view' (($leak | Out-String -Width 200) -match 'Why +: its parent, launcher') True
			expect 'is it certain' $leak.Certain False

			refuses 'detached, not abandoned' { Get-ProcTreeOrphan -Url $url -Kind detached | Stop-ProcTree }
			refuses 'is null' { $leak | Stop-Process }
			$local = Get-ProcTreeOrphan
			expect 'from one census' $local.Processes.Id (Get-Process daemon).Id
			$local.Kind = 'abandoned' # as one census can say of other trees
			refuses 'Give -Url' { $local | Stop-ProcTree -Likely }
			refuses 'unknown: AbandonedSince' { Get-ProcTreeOrphan -Url $url -Kind detached | Where-Object AbandonedSince -lt (Get-Date) | Stop-ProcTree -Force }
			$ended = Get-ProcTreeOrphan -Url $url | Stop-ProcTree -Force -PassThru
			expect 'with force' (($ended.Program | Sort-Object) + $ended.Outcome) 'browser daemon renderer ended ended ended'
			expect 'a second time' ($leak | Stop-ProcTree -Force -PassThru).Outcome gone
			expect 'no such id' (Stop-ProcTree 99999 -PassThru) ''
			refuses 'refused' { Stop-ProcTree 1 }

			function cleanUp { [CmdletBinding(SupportsShouldProcess)] param() Stop-ProcTree $careless -PassThru }
			expect 'the -WhatIf of the caller' (cleanUp -WhatIf) ''
			refuses 'NonInteractive' { cleanUp -Confirm }

			$foreign = Get-ProcTreeProcess -Id $careless
			$foreign.Origin = 'another boot'
			refuses 'another host' { $foreign | Stop-ProcTree }
			expect 'a reused id' (Stop-ProcTree -Identity "${careless}:1" -PassThru).Outcome gone`, server.URL, careless.PID, launcher.PID))
		expectAlive(t, careless.PID)
	})
}

func TestModuleEndsOrphansAsTheExporterJudgesThem(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		launcher := stage.Start(t, stage.Role{Setsid: true, Children: []stage.Role{
			{Name: "leak", Piped: true, Children: []stage.Role{{Name: "keeper"}}},
			{Name: "other", Piped: true},
			{Name: "doubtful", Piped: true, Setsid: true},
		}})
		leak, other, doubtful := launcher.Children[0], launcher.Children[1], launcher.Children[2]
		server := stage.Serve(t, "--web.config.file="+stage.File(t, "web.yml", opsWebConfig),
			"--config.file="+stage.File(t, "config.yml", "orphans:\n  ignore:\n    - comm: [keeper]\n"))
		censusText(t, "--url="+strings.Replace(server.URL, "//", "//ops:p%40ss@", 1))
		launcher.Kill()
		printed := withModule(t, fmt.Sprintf(`
			$url = '%s'
			$PSDefaultParameterValues['Get-ProcTreeOrphan:Credential'] = [pscredential]::new('ops', (ConvertTo-SecureString 'p@ss' -AsPlainText -Force))
			while (@(Get-ProcTreeOrphan -Url $url -Kind abandoned).Count -lt 3) {}
			$doubtful, $leak, $other = Get-ProcTreeOrphan -Url $url | Sort-Object Name
			expect 'which are certain' ($doubtful, $leak, $other).Certain 'False True True'
			expect 'since when' ([int]((Get-Date) - $leak.AbandonedSince).TotalHours) 0
			expect 'what it holds and burns' ($leak.Holds.directory.deleted, ($leak.CpuSeconds -is [ValueType])) 'False True'
			expect 'a saved password' ([Management.Automation.PSSerializer]::Serialize($leak) -match 'PSCredential') False
			%s

			$ended = $doubtful, $leak | Stop-ProcTree -PassThru -WarningVariable warnings | Sort-Object Program
			expect 'by default' ($ended.Program + $ended.Outcome) 'keeper leak spared killed' # unasked, as it might pass SIGTERM on
			expect 'the warnings' (($warnings -like 'keeper*spared*').Count, ($warnings -like '*needs -Likely*').Count) '1 1'
			expect 'the reasons' ([bool]$doubtful.Doubt, [bool]$leak.Doubt, [bool]$leak.Processes[1].Spared) 'True False True'
			expect 'a second time' @($leak | Stop-ProcTree -PassThru | Where-Object Outcome -ne gone).Count 0
			expect 'with -Likely' ($doubtful | Stop-ProcTree -Likely -ExporterUser nobody -PassThru).Outcome ended
			expect 'the password' $env:PROCTREE_URL_PASSWORD ''`,
			server.URL, strings.ReplaceAll(codeBlock(t, "migrating.md", "Stop-ProcTree -WhatIf"), "http://localhost:10137", server.URL)), "TZ=Asia/Tokyo")
		expectText(t, printed, fmt.Sprintf(`"Stop" on target "leak (%d)"`, leak.PID))
		if strings.Contains(printed, fmt.Sprintf(`"doubtful (%d)"`, doubtful.PID)) {
			t.Errorf("-WhatIf names a tree that is not certain:\n%s", printed)
		}
		expectAlive(t, leak.Children[0].PID, other.PID)
	})
}

func TestModuleFindsANameThatTheKernelHasCut(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		// The kernel cuts the last name in the middle of a letter.
		for _, name := range []string{"inventory-sync-worker", "inventory-sync-mailer", "a link with a long name", "fifteen-letters", "inventaire-du-été"} {
			stage.Start(t, stage.Role{Name: name})
		}
		script := stage.File(t, "nightly-report-job.sh", "#!/bin/sh\nsleep 900\n")
		stage.Must(t, os.Chmod(script, 0o755))
		stage.Spawn(t, script)
		copied := filepath.Join(t.TempDir(), "a copy with a long name")
		stage.Must(t, exec.Command("cp", stage.Tool(t, "sleep"), copied).Run())
		stage.Spawn(t, copied, "900")
		withModule(t, fmt.Sprintf(`
			$shows, $withholds = '%s', '%s'
			foreach ($from in @{}, @{ Url = $shows }) {
				foreach ($name in 'inventory-sync-worker', 'a copy with a long name', 'fifteen-letters', 'inventaire-du-été', 'nightly-report-job.sh') {
					expect $name @(Get-ProcTreeProcess $name @from).ForEach('ProcessName') $name
				}
				expect 'a link' (Get-ProcTreeProcess 'a link with a long name' @from).Name 'a link with a l'
				expect 'a wildcard' (Get-ProcTreeProcess *-MAILER @from).Name inventory-sync-mailer
				expect 'the name that the kernel has' (Get-ProcTreeProcess inventory-sync- @from).Count 2
				expect 'another end' (Get-ProcTreeProcess inventory-sync-other, fifteen-letters-more @from) ''
			}
			$either = Get-ProcTreeProcess inventory-sync-worker -Url $withholds
			expect 'with no command lines' $either.Name 'inventory-sync- inventory-sync-'
			refuses 'unknown: the end of Name' { $either | Stop-ProcTree }
			expect 'what is ended' (Get-ProcTreeProcess inventory-sync-worker | Stop-ProcTree -PassThru).Outcome ended
			expect 'what is left' (Get-ProcTreeProcess inventory-*).Name inventory-sync-mailer`, stage.Serve(t, "--web.expose-cmdline").URL, stage.Serve(t).URL))
	})
}

// PowerShell 7 prints an empty pipeline as null, but ConvertTo-Json of Windows PowerShell 5.1 prints it as {}.
func TestModuleGivesNullAndNoEmptyPipelineForAnAbsentValue(t *testing.T) {
	t.Parallel()
	isolated(t, func(t *testing.T) {
		server, _, _ := stageTrouble(t)
		server.Await(t, stage.Samples{`orphan_trees{kind="abandoned"}`: 1})
		withModule(t, `$url = '`+server.URL+`'
			function hollow($object) {
				foreach ($property in $object.PSObject.Properties) {
					if ($property.MemberType -ne 'Property' -and $null -eq $property.Value -and $property.Value -is [psobject]) { $property.Name }
				}
			}
			expect 'the test itself' (hollow ([pscustomobject]@{ Empty = & {}; Null = $null })) Empty
			$objects = @(
				Get-ProcTreeProcess task, careless -IncludeZombie -Url $url
				Get-ProcTreeOrphan -Url $url
				Test-ProcTreeProcess 99999 -Detailed
				Test-ProcTreeProcess -PidFile /no/such/file -Detailed
				Stop-ProcTree -Identity 99999:1 -PassThru
			)
			expect 'how many' $objects.Count 8
			foreach ($object in $objects) { expect $object.PSObject.TypeNames[0] (hollow $object) '' }`)
	})
}

func TestModuleHasHelpAndNoSyntaxOfOnlyPowerShell7(t *testing.T) {
	t.Parallel()
	withModule(t, `
		$module = Get-Module ProcTree
		expect 'the commands' ($module.ExportedCommands.Keys | Sort-Object) 'Get-ProcTreeOrphan Get-ProcTreeProcess Stop-ProcTree Test-ProcTreeProcess'
		foreach ($command in $module.ExportedCommands.Keys) {
			$help = Get-Help $command
			expect "examples of $command" ([bool]$help.examples.example) True
			$bare = $help.parameters.parameter.Where({ $_.name -notin 'WhatIf', 'Confirm' -and -not $_.PSObject.Properties['description'] })
			expect "parameters of $command with no help" $bare.ForEach('name') ''
		}
		foreach ($file in Get-ChildItem $module.ModuleBase, ../deploy/windows/install.ps1, ../scripts/checks/on-windows.ps1) {
			# Windows PowerShell reads a file with no byte-order mark in the system's code page.
			expect "$file is not ASCII" ((Get-Content $file -Raw) -cmatch '[^\x00-\x7f]') False
			if ($file.Extension -eq '.ps1xml') { continue }
			$tokens = $null
			$null = [Management.Automation.Language.Parser]::ParseFile($file, [ref]$tokens, [ref]$null)
			expect "newer syntax in $file" $tokens.Where({ $_.Kind -match '^(Question.*|AndAnd|OrOr|Clean)$' }) ''
		}`)
}
