function Test-ProcTreeProcess {
    <#
    .SYNOPSIS
    Tells whether a process still runs, and never takes "could not tell" for "ended".

    .DESCRIPTION
    Returns $false only for a process that is proven to have ended, which includes a zombie. Where it cannot
    tell, it writes an error and returns $true, so that a script neither starts a second copy nor takes over a
    lock. Use -ErrorAction Stop to stop there, or -Detailed to get each verdict as a value.

    .PARAMETER Id
    The id of the process.

    .PARAMETER PidFile
    A file that holds the id. A process that is younger than the file is not the one that was meant.
    A missing file proves nothing, so a script that writes the file itself must first ask Test-Path.

    .PARAMETER Identity
    Who the process must be, from an earlier answer. Any other process with that id counts as ended.

    .PARAMETER InputObject
    A process from Get-ProcTreeProcess, Get-Process or Start-Process -PassThru, or the root of a tree from
    Get-ProcTreeOrphan.

    .PARAMETER WaitSeconds
    Waits on the process for this long, and returns as soon as it ends. Not with -Url.

    .PARAMETER Detailed
    Returns the Verdict (alive, zombie, gone or unverifiable) with its Reason and the ExitCode, and writes no error.

    .PARAMETER Url
    Asks the exporters at these addresses, and not the local program. Each gives one answer, in this order. A process
    that one of them has listed is looked for only there.

    .PARAMETER Credential
    The user and password of those exporters.

    .EXAMPLE
    $running = (Test-Path C:\app\app.pid) -and (Test-ProcTreeProcess -PidFile C:\app\app.pid)
    if (-not $running) { (Start-Process C:\app\app.exe -PassThru).Id | Set-Content C:\app\app.pid }

    Starts the program if it has never run, or if its last copy is proven to have ended.

    .EXAMPLE
    Start-Process C:\app\app.exe -PassThru | Test-ProcTreeProcess -WaitSeconds 2 -Detailed

    Tells whether a program outlives its first two seconds, and if not, its exit code.
    #>
    [CmdletBinding(DefaultParameterSetName = 'Id')]
    [OutputType('System.Boolean', 'ProcTree.Probe')]
    param(
        [Parameter(ParameterSetName = 'Id', Mandatory, Position = 0)][Alias('ProcessId')][ValidateRange(1, 2147483647)][int]$Id,
        [Parameter(ParameterSetName = 'PidFile', Mandatory)][string]$PidFile,
        [Parameter(ParameterSetName = 'Id')][Parameter(ParameterSetName = 'PidFile')][ValidateNotNullOrEmpty()][string]$Identity,
        [Parameter(ParameterSetName = 'Object', Mandatory, ValueFromPipeline)][AllowNull()]$InputObject,
        [ValidateRange(0, 1e6)][double]$WaitSeconds,
        [switch]$Detailed,
        [Parameter(ParameterSetName = 'Id')][Parameter(ParameterSetName = 'Object')][ValidateNotNullOrEmpty()][uri[]]$Url,
        [Parameter(ParameterSetName = 'Id')][Parameter(ParameterSetName = 'Object')][pscredential]$Credential
    )
    begin {
        if ($WaitSeconds -and $Url) { throw '-WaitSeconds needs the local program, and takes no -Url.' }
    }
    process {
        $question = [ordered]@{}
        if ($Id) { $question.pid = $Id }
        if ($Identity) { $question.identity = $Identity }
        if ($WaitSeconds) { $question.confirm = "$([long]($WaitSeconds * 1000))ms" }
        $addresses = @($Url) # with no -Url, this holds one $null, for the local program
        if ($InputObject.Url -and $InputObject.Url -in $Url.AbsoluteUri) { $addresses = @([uri]$InputObject.Url) }

        foreach ($address in $addresses) {
            try {
                if ($PidFile) { $question.pidfile = $PSCmdlet.GetUnresolvedProviderPathFromPSPath($PidFile) }
                $answer = if ($PSCmdlet.ParameterSetName -eq 'Object') {
                    Get-TargetProbe $InputObject $address $Credential $question
                } else {
                    Get-Probe $address $Credential $question
                }
            } catch {
                $answer = @{ pid = $question.pid; verdict = 'unverifiable'; detail = "$_" }
            }
            $probe = ConvertTo-Probe $answer $address.AbsoluteUri
            if ($Detailed) { $probe; continue }
            $probe.Verdict -notin 'zombie', 'gone'
            if ($probe.Verdict -eq 'unverifiable') {
                $PSCmdlet.WriteError((New-Failure Unverifiable "Could not tell whether the process runs: $($probe.Reason)" $probe))
            }
        }
    }
}

# Adds the target's id and identity to the question, and asks it.
function Get-TargetProbe($Target, [uri]$Url, [pscredential]$Credential, $Question) {
    $resolved = Resolve-Target $Target
    $Question.pid = $resolved.ProcessId
    if ($resolved.Ended) { return @{ pid = $resolved.ProcessId; verdict = 'gone'; exit_code = $Target.ExitCode } }
    if ($resolved.Identity) { $Question.identity = $resolved.Identity }
    $answer = Get-Probe $Url $Credential $Question
    Assert-SameOrigin $resolved $answer
    $answer
}

function Get-Probe([uri]$Url, [pscredential]$Credential, $Question) {
    $ErrorActionPreference = 'Stop'
    if (-not $Url) {
        return Invoke-Program (@('probe') + $Question.GetEnumerator().ForEach({ "--$($_.Key)=$($_.Value)" }))
    }
    $parameters = $Question.GetEnumerator().ForEach({ $_.Key + '=' + [uri]::EscapeDataString($_.Value) })
    Invoke-Api $Url $Credential ('probe?' + ($parameters -join '&'))
}
