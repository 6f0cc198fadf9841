# Stands in for the service manager and the registry, where there is no Windows.
$service = @{ Command = $null; Running = $false }
$key = 'HKLM:\SYSTEM\CurrentControlSet\Services\proctree_exporter'

function Assert-Equal($got, $want) {
    if ($got -cne $want) { throw "got: $got`nwant: $want" }
}

function Get-Service($Name) { Assert-Equal $Name proctree_exporter; [bool]$service.Command }
function New-Service($Name, $BinaryPathName) { Assert-Equal $Name proctree_exporter; $service.Command = $BinaryPathName }
function Stop-Service($Name) { Assert-Equal $Name proctree_exporter; $service.Running = $false }
function Start-Service($Name) { Assert-Equal $Name proctree_exporter; $service.Running = $true; "started $($service.Command)" }
function sc.exe($Verb, $Name) { Assert-Equal $Name proctree_exporter; $global:LASTEXITCODE = 0 }
function Get-ItemPropertyValue($Path, $Name) { Assert-Equal "$Path $Name" "$key ImagePath"; $service.Command }
function Set-ItemProperty($Path, $Name, $Value) {
    if ($Name -eq 'ImagePath') { Assert-Equal $Path $key; $service.Command = $Value }
}
function Unblock-File { process { Assert-Equal $_.Directory.Name ProcTree } }
function New-Item($Path) {
    if ($Path -notlike 'HKLM:*') { Microsoft.PowerShell.Management\New-Item $Path @args }
}
