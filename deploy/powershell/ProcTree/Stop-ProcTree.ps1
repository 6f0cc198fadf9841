function Stop-ProcTree {
    <#
    .SYNOPSIS
    Ends processes and all their descendants: politely, then by force.

    .DESCRIPTION
    Acts on this host only, through the local program. A process from the pipeline is named by its identity, so
    another process that has since got its id is safe. One that was listed on another host is refused. So is one
    of which the script has read an unknown value, because $null passes filters such as -lt and -notlike.

    A tree from Get-ProcTreeOrphan -Url is ended only if that exporter still takes it for abandoned, and is
    certain. The daemons, watched roots and ignored processes in it are spared.

    It writes a warning for each process that it leaves on purpose, and an error for any other that is not proven gone.

    .PARAMETER InputObject
    Processes from Get-ProcTreeProcess, Get-Process or Start-Process -PassThru, or trees from Get-ProcTreeOrphan.

    .PARAMETER Process
    Processes, given with no parameter name, as in Stop-ProcTree $process.

    .PARAMETER Id
    The ids of the roots. These mean whichever processes have them now.

    .PARAMETER Identity
    The identities of the roots, as the exporter's page and log name them.

    .PARAMETER GraceSeconds
    The time between asking and force. The default is 2.

    .PARAMETER Likely
    Also ends an abandoned tree from Get-ProcTreeOrphan that is not Certain. Windows and macOS do not tell who
    answers at an http URL, so there every tree needs this, unless the URL is https.

    .PARAMETER ExporterUser
    The user that the exporter runs as on Linux, if that is not root, this user or the packaged one.

    .PARAMETER Force
    Ends a tree from Get-ProcTreeOrphan whatever its Kind, and spares nothing in it. It may be a healthy daemon.
    A tree that was listed without -Url needs this.

    .PARAMETER PassThru
    Returns each process with its Outcome.

    .EXAMPLE
    Get-ProcTreeOrphan -Url http://localhost:10137 -Kind abandoned | Stop-ProcTree

    Ends the leaks that the exporter on this host is certain of.

    .EXAMPLE
    Stop-ProcTree -Id 4312 -WhatIf

    Shows what would be ended, and ends nothing.
    #>
    [CmdletBinding(SupportsShouldProcess, DefaultParameterSetName = 'Id')]
    [OutputType('ProcTree.Outcome')]
    param(
        [Parameter(ParameterSetName = 'InputObject', Mandatory, ValueFromPipeline)][psobject[]]$InputObject,
        [Parameter(ParameterSetName = 'Process', Mandatory, Position = 0)][Diagnostics.Process[]]$Process,
        [Parameter(ParameterSetName = 'Id', Mandatory, Position = 0)][Alias('ProcessId')][ValidateRange(1, 2147483647)][int[]]$Id,
        [Parameter(ParameterSetName = 'Identity', Mandatory)][string[]]$Identity,
        [ValidateRange(0, 1e6)][Nullable[double]]$GraceSeconds = 2,
        [switch]$Likely,
        [ValidateNotNullOrEmpty()][string]$ExporterUser,
        [switch]$Force,
        [switch]$PassThru
    )
    begin {
        # A module does not see the preferences of the script that calls it, such as that script's own -WhatIf.
        if (-not $PSBoundParameters.ContainsKey('WhatIf')) { $WhatIfPreference = $PSCmdlet.GetVariableValue('WhatIfPreference') }
        if (-not $PSBoundParameters.ContainsKey('Confirm')) { $ConfirmPreference = $PSCmdlet.GetVariableValue('ConfirmPreference') }
        $roots = @{} # lists of identities, by the URL of the exporter that must agree, or by ''
        $orphanFlags = @(if ($Likely) { '--likely' }; if ($ExporterUser) { "--exporter-user=$ExporterUser" })
    }
    process {
        foreach ($target in $PSBoundParameters[$PSCmdlet.ParameterSetName]) {
            try {
                $plan = Get-StopPlan $PSCmdlet.ParameterSetName $target $orphanFlags $Force
            } catch {
                $PSCmdlet.WriteError((New-Failure Refused "$_" $target))
                continue
            }
            if ($plan.Warning) { Write-Warning $plan.Warning }
            if ($plan.Identity -and $PSCmdlet.ShouldProcess($plan.Description, 'Stop')) { $roots[$plan.Url] += @($plan.Identity) }
        }
    }
    end {
        foreach ($url in $roots.Keys) {
            # Many at a time, so that they share one grace, but few enough for a command line of Windows.
            for ($next = 0; $next -lt $roots[$url].Count; $next += 500) {
                $report = Invoke-Stop $roots[$url][$next..($next + 499)] $url $orphanFlags "--grace=$([long]($GraceSeconds * 1000))ms"
                foreach ($row in $report.processes) {
                    $result = ConvertTo-Outcome $row
                    if ($PassThru) { $result }
                    $message = ConvertTo-Printable "$(Format-Member $row): $($row.outcome) $($row.detail)"
                    if ($row.outcome -eq 'spared') {
                        Write-Warning $message
                    } elseif ($row.outcome -notin 'ended', 'killed', 'gone') {
                        $PSCmdlet.WriteError((New-Failure NotStopped $message $result))
                    }
                }
                foreach ($problem in $report.problems) { $PSCmdlet.WriteError((New-Failure Unverifiable "Could not tell: $problem")) }
                foreach ($note in $report.notes) { Write-Warning (ConvertTo-Printable $note) }
            }
        }
    }
}

# Returns the Identity of a root, the Url for Invoke-Stop, and a Description of what would end.
# If there is nothing to end, it returns nothing, or only a Warning.
function Get-StopPlan([string]$ParameterName, $Target, [string[]]$OrphanFlags, [bool]$Force) {
    $ErrorActionPreference = 'Stop'
    $root = switch ($ParameterName) {
        'Identity' { @{ Identity = $Target } }
        'Id' {
            $probe = Invoke-Program 'probe', "--pid=$Target"
            @{ ProcessId = $Target; Identity = $probe.identity; Ended = $probe.verdict -eq 'gone' }
        }
        default { Resolve-Target $Target }
    }
    if ($root.Ended) { return }
    if (-not $root.Identity) { throw "Process $($root.ProcessId) could not be read, so it has no identity." }

    $url = ''
    if ($Target.Kind -and -not $Force) {
        $tree, $url = "The tree of process $($root.ProcessId)", $Target.Url
        if ($Target.Kind -ne 'abandoned') { throw "$tree is $($Target.Kind), not abandoned. To end it anyway, use -Force." }
        if (-not $url) { throw "$tree was judged from one census, which proves nothing. Give -Url to Get-ProcTreeOrphan, or use -Force." }
    }

    $dryRun = Invoke-Stop $root.Identity $url $OrphanFlags '--dry-run'
    if ($root.ContainsKey('Origin')) { Assert-SameOrigin $root $dryRun }
    $spared, $members = $dryRun.processes.Where({ $_.outcome -eq 'spared' }, 'Split')
    if (-not $members) {
        if ($dryRun.problems) { throw "Could not tell: $($dryRun.problems)" }
        $reasons = "$($dryRun.notes) $($spared.detail | Select-Object -First 1)".Trim() -replace '--likely', '-Likely'
        return @{ Warning = ConvertTo-Printable "Nothing is ended in the tree of process $($root.ProcessId): $reasons" }
    }
    if ($members.outcome -ne 'gone') { Assert-ChosenByKnownValue $Target }
    $description = ($members | Select-Object -First 5 | ForEach-Object { Format-Member $_ }) -join ', '
    if ($members.Count -gt 5) { $description += " and $($members.Count - 5) more" }
    @{ Identity = $root.Identity; Url = $url; Description = $description }
}

# Runs the stop command. With a URL, that exporter decides which of the roots are leaks, and what is spared.
# The roots are mandatory, because --abandoned with no identity means every leak.
function Invoke-Stop([Parameter(Mandatory)][string[]]$Roots, [string]$Url, [string[]]$OrphanFlags, [string]$Flag) {
    $arguments = 'stop', $Flag
    $callersPassword = $env:PROCTREE_URL_PASSWORD
    try {
        if ($Url) {
            $credential = $credentials[$Url]
            if ($credential) {
                $Url = $Url.Insert($Url.IndexOf('//') + 2, [uri]::EscapeDataString($credential.UserName) + '@')
                $env:PROCTREE_URL_PASSWORD = $credential.GetNetworkCredential().Password # other users can read a command line
            }
            $arguments += @('--abandoned', "--url=$Url") + $OrphanFlags
        }
        Invoke-Program ($arguments + $Roots.ForEach({ "--identity=$_" }))
    } finally {
        $env:PROCTREE_URL_PASSWORD = $callersPassword
    }
}

function Format-Member($Row) {
    ConvertTo-Printable "$($Row.program) ($($Row.pid))".Trim()
}
