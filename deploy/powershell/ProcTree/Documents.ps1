# Gets the exporter's JSON documents, from the local program or over HTTP.

# PowerShell takes a name that looks like a date for one. From 7.5 on, it can be told not to.
$jsonOptions = @{}
if ((Get-Command ConvertFrom-Json).Parameters.ContainsKey('DateKind')) { $jsonOptions.DateKind = 'String' }

function Find-Program {
    $places = @('proctree_exporter')
    if ($env:ProgramW6432) { $places += Join-Path $env:ProgramW6432 'proctree_exporter\proctree_exporter.exe' }
    $found = @(Get-Command $places -CommandType Application -ErrorAction Ignore)
    if (-not $found) { throw 'proctree_exporter is not on the PATH.' }
    $found[0].Path
}

# Returns the document that a command prints, whatever its exit code, and throws if there is none.
function Invoke-Program([string[]]$Arguments) {
    $ErrorActionPreference = 'Stop'
    $program = Find-Program
    # A CI step fails if it ends with another $LASTEXITCODE than 0.
    $callersCode = Get-Variable LASTEXITCODE -Scope Global -ValueOnly -ErrorAction Ignore
    $lines = & {
        # Otherwise a line on stderr, or an exit code, would stop this function.
        $ErrorActionPreference = 'Continue'
        $PSNativeCommandUseErrorActionPreference = $false
        & $program @Arguments --format=json 2>&1
    }
    $global:LASTEXITCODE = $callersCode
    $printed, $complaints = @($lines).Where({ $_ -is [string] }, 'Split')
    if (-not $printed) { throw "$program gave no answer: $complaints" }
    ConvertFrom-Json (-join $printed) @jsonOptions
}

function Invoke-Api([uri]$Url, [pscredential]$Credential, [string]$Route) {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'
    if ($Url.Scheme -notin 'http', 'https' -or $Url.UserInfo -or $Url.Query) {
        throw '-Url must be http[s]://HOST:PORT[/PREFIX]. A password goes in -Credential.'
    }
    # On Server 2016, Windows PowerShell offers no TLS 1.2 unless it is told to. 0 leaves the choice to the system.
    if ($PSEdition -eq 'Desktop' -and [int][Net.ServicePointManager]::SecurityProtocol) {
        [Net.ServicePointManager]::SecurityProtocol = [Net.ServicePointManager]::SecurityProtocol -bor [Net.SecurityProtocolType]::Tls12
    }
    # Not -Credential, which waits for a challenge, and which PowerShell 7 refuses without TLS.
    $headers = @{}
    if ($Credential) {
        $pair = $Credential.UserName + ':' + $Credential.GetNetworkCredential().Password
        $headers.Authorization = 'Basic ' + [Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes($pair))
    }
    $address = $Url.AbsoluteUri.TrimEnd('/') + "/api/v1/$Route"
    try {
        $answer = Invoke-WebRequest $address -Headers $headers -UseBasicParsing -MaximumRedirection 0 -TimeoutSec 30
        $document = ConvertFrom-Json $answer.Content @jsonOptions
    } catch {
        throw ConvertTo-Printable "${address}: $($_.Exception.Message) $($_.ErrorDetails -replace '\s+', ' ')"
    }
    if (-not $document.host) { throw "${address}: the answer is not from a proctree_exporter." }
    $document
}

# Returns the document of a route from each exporter, or without a URL that of the local census.
# An exporter that fails is an error of $Cmdlet, and the others are still asked. If none answers, this throws.
function Get-Census($Cmdlet, [uri[]]$Urls, [pscredential]$Credential, [string]$Route, [string[]]$Flags = @()) {
    if (-not $Urls) { return Complete-Census (Invoke-Program (@('census', '--cmdline', '--resources') + $Flags)) '' }
    $failures = @()
    foreach ($url in $Urls) {
        try {
            Complete-Census (Invoke-Api $url $Credential $Route) $url.AbsoluteUri
        } catch {
            $failures += New-Failure NoAnswer "$_" $url
        }
    }
    if ($failures.Count -eq $Urls.Count) { throw ($failures -join ' ') }
    $ErrorActionPreference = $Cmdlet.GetVariableValue('ErrorActionPreference') # that of the calling script
    foreach ($failure in $failures) { $Cmdlet.WriteError($failure) }
}

# Warns of the processes that a census cannot list. Adds its Url, and a warning for those who read a withheld value.
function Complete-Census($Census, [string]$Url) {
    $hostName = ConvertTo-Printable $Census.host
    foreach ($restriction in $Census.restricted) {
        Write-Warning "Restricted view ($(ConvertTo-Printable $restriction)): some processes of $hostName are not listed."
    }
    $withheld = @{}
    if ($Url -and -not $Census.cmdlines -and -not "$($Census.orphans.root.cmdline)".Trim()) {
        $withheld.Warning = "$Url withholds CommandLine, ExecutablePath and Path, so a filter on them gives a wrong answer. " +
        "Start the exporter on $hostName with --web.expose-cmdline."
    }
    $Census | Add-Member @{ Url = $Url; Withheld = $withheld } -PassThru
}

function Get-Origin($Document) {
    "$($Document.boot) $($Document.pid_namespace) $($Document.time_offset_ns)".Trim()
}

# Keeps a process's name from acting on the terminal.
function ConvertTo-Printable([string]$Text) {
    $Text -replace '[\p{Cc}\p{Cf}-[\u200c\u200d]]', '?' # joiners are part of words and of emoji
}
