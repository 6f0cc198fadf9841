# Runs install.ps1 where there is no Windows. Its files are real, under $env:ProgramFiles.
$ErrorActionPreference = 'Stop'
. $PSScriptRoot/windows-stand-ins.ps1

$folder = Join-Path $env:ProgramFiles proctree_exporter
$exe = "$folder/proctree_exporter.exe"
$defaults = "`"$exe`" `"--config.file=$folder/config.yml`" `"--state.file=$folder/state.json`""

# Installs a new build, and requires that it then runs with this command line.
function Test-Install($want, $options = @{}) {
    $program = Join-Path $env:ProgramFiles build.exe
    New-Guid | Set-Content $program
    & "$PSScriptRoot/../../deploy/windows/install.ps1" -Program $program @options | Out-Null
    Assert-Equal $service.Command $want
    Assert-Equal $service.Running $true
    Assert-Equal (Get-Content $exe) (Get-Content $program)
}

$loopback = '--web.listen-address=127.0.0.1:10137'
Test-Install "$defaults $loopback" @{ Arguments = $loopback }
Test-Install "$defaults $loopback"
Test-Install "$defaults --log.level=debug" @{ Arguments = '--log.level=debug' }
Test-Install $defaults @{ Arguments = '' }
Import-Module "$env:ProgramFiles/WindowsPowerShell/Modules/ProcTree"
Assert-Equal (Get-Command -Module ProcTree).Count 4

# A service that was made by hand keeps its flags too.
foreach ($old in '"C:\My Tools\old.exe"', 'C:\My Tools\old.EXE', 'C:\old') {
    $service.Command = "$old $loopback"
    Test-Install "`"$exe`" $loopback"
}

# The commands of the manual and of the help, as they are written. The PowerShell that they start reads the stand-ins as its profile.
$documented = (Get-Content docs/windows.md) -like 'powershell *install.ps1*'
Assert-Equal $documented.Count 1
$documented += (Get-Help ./deploy/windows/install.ps1).examples.example.code
$archive, $env:XDG_CONFIG_HOME = "$env:ProgramFiles/archive", "$env:ProgramFiles/config"
$null = mkdir -p $archive $env:XDG_CONFIG_HOME/powershell
Copy-Item $PSScriptRoot/windows-stand-ins.ps1 $env:XDG_CONFIG_HOME/powershell/profile.ps1
Copy-Item deploy $archive -Recurse
Copy-Item $exe $archive
Set-Location $archive
Set-Alias powershell (Get-Process -Id $PID).Path
foreach ($command in $documented) { Assert-Equal "$(Invoke-Expression $command)" "started $defaults $loopback" }
