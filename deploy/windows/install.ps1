#Requires -Version 5.1
#Requires -RunAsAdministrator

<#
.SYNOPSIS
Installs, upgrades or removes the proctree_exporter service and the ProcTree module.

.DESCRIPTION
The service runs as LocalSystem, so that it may open other users' processes. Its program, config.yml
and state all live under Program Files, where only administrators can write. An upgrade or a removal
keeps config.yml, and an upgrade keeps the flags. No firewall rule is added.

If the service fails to start, "sc.exe query proctree_exporter" shows the exit code of the program,
and the Application event log has the reason.

.EXAMPLE
powershell -ExecutionPolicy Bypass -Command ".\deploy\windows\install.ps1 -Arguments '--web.listen-address=127.0.0.1:10137'"

This uses -Command, because -File takes a value that begins with a dash for the name of a parameter.
#>
[CmdletBinding()]
param(
    # The program to install. By default, the one at the top of this archive or clone.
    [string]$Program,
    # More flags, as they would be typed on a command line. On an upgrade, they replace the earlier ones.
    [string]$Arguments,
    [switch]$Uninstall
)
$ErrorActionPreference = 'Stop'

$name = 'proctree_exporter'
$folder = Join-Path $env:ProgramFiles $name
$exe = Join-Path $folder "$name.exe"
$config = Join-Path $folder 'config.yml'
$state = Join-Path $folder 'state.json'
$module = Join-Path $env:ProgramFiles 'WindowsPowerShell\Modules\ProcTree'
$serviceKey = "HKLM:\SYSTEM\CurrentControlSet\Services\$name"
$eventKey = "HKLM:\SYSTEM\CurrentControlSet\Services\EventLog\Application\$name"

function Invoke-Sc {
    $output = sc.exe @args
    if ($LASTEXITCODE -ne 0) { throw "sc.exe $args failed: $output" }
}

$installed = Get-Service $name -ErrorAction SilentlyContinue

if ($Uninstall) {
    if ($installed) {
        Stop-Service $name
        Invoke-Sc delete $name
    }
    $eventKey, $exe, $state, "$state.history", $module | Where-Object { Test-Path $_ } | ForEach-Object { Remove-Item $_ -Recurse }
    return
}

if (-not $Program) { $Program = Join-Path $PSScriptRoot "..\..\$name.exe" }
$Program = (Resolve-Path -LiteralPath $Program).Path # before a running service is stopped

if ($installed) { Stop-Service $name }
New-Item $folder -ItemType Directory -Force | Out-Null
Copy-Item -LiteralPath $Program $exe
if (-not (Test-Path $config)) { New-Item $config -ItemType File | Out-Null }
New-Item $module -ItemType Directory -Force | Out-Null
Get-ChildItem -LiteralPath (Join-Path $PSScriptRoot '..\powershell\ProcTree') | Copy-Item -Destination $module
Get-ChildItem $module | Unblock-File # the files of a downloaded zip are marked, and RemoteSigned would refuse them

# EventCreate.exe holds messages that show an event's text as it is.
New-Item $eventKey -Force | Out-Null
Set-ItemProperty $eventKey EventMessageFile '%SystemRoot%\System32\EventCreate.exe' -Type ExpandString
Set-ItemProperty $eventKey TypesSupported 7 -Type DWord

$command = "`"$exe`" `"--config.file=$config`" `"--state.file=$state`" $Arguments".Trim()
if ($installed) {
    if (-not $PSBoundParameters.ContainsKey('Arguments')) {
        $flags = (Get-ItemPropertyValue $serviceKey ImagePath) -replace '^("[^"]*"|.*?\.exe|\S+)'
        $command = "`"$exe`"$flags"
    }
    Set-ItemProperty $serviceKey ImagePath $command -Type ExpandString
} else {
    New-Service $name -BinaryPathName $command -StartupType Automatic -Description 'Prometheus exporter for process-tree health' | Out-Null
}
Invoke-Sc failure $name 'reset=' 86400 'actions=' 'restart/5000'
Invoke-Sc failureflag $name 1 # an exit with an error counts too, not only a crash
Start-Service $name
