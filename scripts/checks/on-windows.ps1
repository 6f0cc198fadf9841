# Tries install.ps1 and the module on a Windows machine that is thrown away afterwards, such as a CI runner.
# Run it elevated, at the top of a clone, after "go build .". Every check runs, whatever the earlier ones find.
$ErrorActionPreference = 'Stop'
$failed = [Collections.Generic.List[string]]::new()

function Test-That([string]$Name, [scriptblock]$Check) {
    try {
        $global:LASTEXITCODE = 0
        & $Check | Out-Host
        if ($LASTEXITCODE) { throw "a program exited with $LASTEXITCODE" }
        Write-Host "ok: $Name"
    } catch {
        Write-Host "FAIL: ${Name}: $_"
        $failed.Add($Name)
    }
}

function Assert-Equal($Got, $Want) {
    if ("$Got" -cne "$Want") { throw "got '$Got', want '$Want'" }
}

$env:PATH += [IO.Path]::PathSeparator + $PWD # so that the module works even if the installation fails
$url = 'http://127.0.0.1:10137'
$id = (Start-Process ping '-n 3000 127.0.0.1' -PassThru).Id

foreach ($block in [regex]::Matches((Get-Content docs/windows.md -Raw), '(?s)```powershell\s(.*?)```')) {
    $commands = $block.Groups[1].Value.Trim()
    Test-That $commands ([scriptblock]::Create($commands))
}
Test-That 'the module is installed' { Assert-Equal @(Get-Module -ListAvailable ProcTree).Count 1 }
Test-That 'the module loads' { Import-Module ./deploy/powershell/ProcTree -Global }

foreach ($property in 'Name', 'ParentProcessId', 'CommandLine', 'ExecutablePath', 'SessionId') {
    Test-That "$property is that of Win32_Process" {
        Assert-Equal (Get-ProcTreeProcess -Id $id).$property (Get-CimInstance Win32_Process -Filter "ProcessId=$id").$property
    }
}
Test-That 'the date is local' {
    Assert-Equal ([int]((Get-ProcTreeProcess -Id $id).CreationDate - (Get-Process -Id $id).StartTime).TotalSeconds) 0
}
Test-That 'there is a private working set' { Assert-Equal ((Get-ProcTreeProcess -Id $id).WorkingSetPrivate -gt 0) $true }
Test-That 'the service answers' { Assert-Equal (Get-ProcTreeProcess -Id $id -Url $url, $url).ProcessId $id, $id }
Test-That 'an absent value is null in JSON' {
    $json = (Get-ProcTreeProcess -Id $id -Url $url), (Test-ProcTreeProcess 999996 -Detailed) | ConvertTo-Json -Compress
    Assert-Equal ($json -match ':\{\}') $false
}
Test-That 'a process is ended' {
    $process = Get-ProcTreeProcess -Id $id
    Assert-Equal ($process | Test-ProcTreeProcess) $true
    $process | Stop-ProcTree
    Assert-Equal ($process | Test-ProcTreeProcess) $false
}
Test-That 'the service is removed' {
    ./deploy/windows/install.ps1 -Uninstall
    Assert-Equal (Test-Path "$env:ProgramFiles/proctree_exporter/proctree_exporter.exe") $false
}

if ($failed.Count) { throw "These checks failed:`n$($failed -join "`n")" }
