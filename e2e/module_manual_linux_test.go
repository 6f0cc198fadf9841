package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// onTheHostsOfTheManual runs body in a private network where localhost, web1 and web2 each have an exporter on the
// usual port. It has the worker of job 42, and a leak that the exporter of localhost is certain of.
func onTheHostsOfTheManual(t *testing.T, body func(t *testing.T, worker, leak int)) {
	stage.Exporter(t)
	stage.InNetwork(t, func(t *testing.T) {
		stage.Must(t, unix.Mount(stage.File(t, "hosts", "127.0.0.1 localhost\n127.0.0.2 web1\n127.0.0.3 web2\n"), "/etc/hosts", "", unix.MS_BIND, ""))
		worker := stage.Start(t, stage.Role{Name: "worker", Args: []string{"job-42"}})
		launcher := stage.Start(t, stage.Role{Setsid: true, Children: []stage.Role{{Name: "leak", Piped: true}}})
		for _, host := range []string{"web1", "web2"} {
			stage.StartServer(t, exec.Command(stage.Tool(t, "unshare"), "--uts", "sh", "-c", `echo $0 >/proc/sys/kernel/hostname && exec "$@"`, host,
				stage.Exporter(t), "--web.listen-address=127.0.0.1:0", "--web.listen-address="+host+":10137", "--web.expose-processes", "--web.expose-cmdline"))
		}
		local := stage.StartServer(t, exec.Command(stage.Exporter(t), "--web.listen-address=127.0.0.1:10137"))
		local.Scrape(t)
		launcher.Kill()
		local.Await(t, stage.Samples{orphanGroup("abandoned", "leak"): 1})
		body(t, worker.PID, launcher.Children[0].PID)
	})
}

func TestThePowerShellOfTheManualRunsAsItIsWritten(t *testing.T) {
	t.Parallel()
	onTheHostsOfTheManual(t, func(t *testing.T, worker, leak int) {
		page, err := os.ReadFile("../docs/migrating.md")
		stage.Must(t, err)
		script := []string{"Remove-Module ProcTree; Set-Location ..", regexp.MustCompile("Import-Module [^`]*").FindString(string(page))}
		for _, block := range regexp.MustCompile("(?s)```powershell\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
			script = append(script, ". {", block[1], "} | ConvertTo-Json -Compress")
		}
		printed := withModule(t, strings.Join(script, "\n"))
		expectText(t, printed, `{"CSName":"web1","UserName":"root"},{"CSName":"web2","UserName":"root"}`,
			fmt.Sprintf(`{"ProcessId":%d,"KernelModeTime":`, worker), fmt.Sprintf(`"Stop" on target "leak (%d)"`, leak))
		expectAlive(t, worker, leak)
	})
}

func TestTheExamplesOfTheHelpRunAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	onTheHostsOfTheManual(t, func(t *testing.T, worker, leak int) {
		stage.Reuse(t, 4312, "sleep", "900")
		drive := t.TempDir()
		stage.Must(t, os.Mkdir(filepath.Join(drive, "app"), 0o755))
		stage.Must(t, os.WriteFile(filepath.Join(drive, "app/app.exe"), []byte("#!/bin/sh\nexec tail -f /dev/null >/dev/null 2>&1\n"), 0o755))
		printed := withModule(t, fmt.Sprintf(`
			$null = New-PSDrive C FileSystem '%s'
			$examples = (Get-Command -Module ProcTree).ForEach({ (Get-Help $_.Name).examples.example.code })

			$start = @($examples -like '*-PidFile*')[0]
			Invoke-Expression $start
			$first = Get-Content C:\app\app.pid
			expect 'with no pid file' (Test-ProcTreeProcess $first) True
			Invoke-Expression $start
			expect 'while it runs' (Get-Content C:\app\app.pid) $first
			Stop-ProcTree $first
			Invoke-Expression $start
			expect 'after it has ended' (Test-ProcTreeProcess -PidFile C:\app\app.pid) True

			foreach ($example in $examples) { Invoke-Expression $example | ConvertTo-Json -Compress }
			expect 'the leak' (Test-ProcTreeProcess %d) False`, drive, leak))
		expectText(t, printed, fmt.Sprintf(`{"CSName":"web2","ProcessId":%d}`, worker), `"Stop" on target "sleep (4312)"`, `"Verdict":"alive"`, `"Property":"WorkingSetSize"`)
		expectAlive(t, worker, 4312)
	})
}

// scripts/checks/on-windows.ps1 runs the PowerShell of docs/windows.md, and scripts/checks/install-windows.ps1 its installer.
func TestNoPageHasModuleCommandsThatNoTestRuns(t *testing.T) {
	for path, text := range manualPages(t) {
		for _, block := range regexp.MustCompile("(?s)```\\w+\n.*?```").FindAllString(text, -1) {
			if strings.Contains(block, "-ProcTree") && filepath.Base(path) != "migrating.md" {
				t.Errorf("no test runs this code of %s:\n%s", path, block)
			}
		}
	}
}
