function Get-ProcTreeProcess {
    <#
    .SYNOPSIS
    Lists processes, with the properties of Win32_Process and of Get-Process.

    .DESCRIPTION
    Stands in for Get-CimInstance Win32_Process and for Get-Process. Dates are local. What is not known is $null.
    Each process also has an Identity, which no later process with the same id shares, a State, a UserName
    (DOMAIN\name on Windows), an Owner, and on Windows WorkingSetPrivate, the private working set in bytes.
    Name keeps .exe, and ProcessName drops it. Priority, ExecutionState, the quotas and the methods of
    Win32_Process have no equivalent. A parent comes before its children.

    A local process is a System.Diagnostics.Process, so Stop-Process and Wait-Process take it. As with Get-Process,
    use Select-Object before ConvertTo-Json.

    A process must fit all the filters that are given. If none fits, there is no output and no error. A census
    that fails stops the script, so that it is not taken for an empty one.

    .PARAMETER Name
    Names or wildcards, in any case, with or without .exe. Linux and macOS keep only the start of a long name, and
    the rest is taken from the command line. If that is withheld, each process whose name starts in the same way is
    listed, and Stop-ProcTree refuses those.

    .PARAMETER CommandLine
    Wildcards for the whole command line. An exporter that withholds command lines gives an error.

    .PARAMETER Id
    Ids of processes.

    .PARAMETER ParentId
    Lists the children of these processes. A process that only has the reused id of its dead parent is not one.

    .PARAMETER InputObject
    Processes from Get-Process or Start-Process -PassThru. An empty pipeline lists nothing.

    .PARAMETER Recurse
    With -ParentId, lists all descendants.

    .PARAMETER IncludeZombie
    Also lists the processes that have exited, and that something still holds. Win32_Process leaves those out.
    HeldBy has the ids of the processes that hold one, where they are known.

    .PARAMETER Url
    Asks the exporters at these addresses, one after the other, and not the local program. CSName and Url say where
    each process is. An exporter that fails gives an error. If all fail, the script stops.

    CommandLine, ExecutablePath and Path are $null, unless the exporter runs with --web.expose-cmdline. Id is
    $null, so that Stop-Process cannot take it for the id of a local process. Use ProcessId.

    .PARAMETER Credential
    The user and password of those exporters.

    .EXAMPLE
    Get-ProcTreeProcess chrome, node | Where-Object CreationDate -lt (Get-Date).AddHours(-2)

    Lists the browsers and Node processes that are over two hours old.

    .EXAMPLE
    Get-ProcTreeProcess -ParentId $PID -Recurse | Measure-Object WorkingSetSize -Sum

    Adds up the memory of all that this shell has started.

    .EXAMPLE
    Get-ProcTreeProcess -CommandLine '*job-42*' -Url http://web1:10137, http://web2:10137 | Select-Object CSName, ProcessId

    Finds a job on two hosts.
    #>
    [CmdletBinding()]
    [OutputType('ProcTree.Process')]
    param(
        [Parameter(Position = 0)][SupportsWildcards()][ValidateNotNullOrEmpty()][string[]]$Name,
        [Alias('ProcessId')][ValidateNotNullOrEmpty()][int[]]$Id,
        # An empty text would become 0, which on macOS is the ancestor of every process.
        [Alias('ParentProcessId')][ValidateNotNullOrEmpty()][ValidateRange(1, 2147483647)][int[]]$ParentId,
        [Parameter(ValueFromPipeline)][ValidateNotNullOrEmpty()][Diagnostics.Process[]]$InputObject,
        [SupportsWildcards()][ValidateNotNullOrEmpty()][string[]]$CommandLine,
        [switch]$Recurse,
        [switch]$IncludeZombie,
        [ValidateNotNullOrEmpty()][uri[]]$Url,
        [pscredential]$Credential
    )
    begin {
        $given = $PSBoundParameters # since a list that holds only the id 0 is false
        if ($Recurse -and -not $ParentId) { throw '-Recurse needs -ParentId.' }
        $hasInput = $MyInvocation.ExpectingInput -or $given.ContainsKey('InputObject')
        $inputs = @{} # by identity
    }
    process {
        foreach ($target in $InputObject) {
            try {
                $resolved = Resolve-Target $target
                Assert-ChosenByKnownValue $target
                if ($resolved.Identity) { $inputs[$resolved.Identity] = $resolved }
            } catch {
                $PSCmdlet.WriteError((New-Failure Refused "$_" $target))
            }
        }
    }
    end {
        $ErrorActionPreference = 'Stop' # or SilentlyContinue would turn a failed census into an empty one
        $route = if ($CommandLine) { 'processes?resources&cmdline' } else { 'processes?resources' }
        foreach ($census in Get-Census $PSCmdlet $Url $Credential $route) {
            foreach ($resolved in $inputs.Values) { Assert-SameOrigin $resolved $census }
            $rows = $census.processes
            if ($ParentId) { $rows = Select-Child $rows $ParentId $Recurse }
            $unread = if ($Name -or $CommandLine -or $ParentId -or $hasInput) { $census.counts.unverifiable } else { 0 }
            foreach ($row in $rows) {
                if ($row.state -eq 'zombie' -and -not $IncludeZombie) { continue }
                if ($hasInput -and -not $inputs.ContainsKey("$($row.identity)")) { continue }
                if ($given.ContainsKey('Id') -and $row.pid -notin $Id) { continue }
                $nameFits = if ($Name) { Test-Name $row $Name } else { 'yes' }
                if ($nameFits -eq 'no') { continue }
                if ($CommandLine -and ($null -eq $row.cmdline -or -not $CommandLine.Where({ $row.cmdline -like $_ }))) {
                    if ($row.state -eq 'alive' -and -not $row.kernel -and ($null -eq $row.cmdline -or $row.cmdline_cut)) { $unread++ }
                    continue
                }
                $process = ConvertTo-Process $census $row
                if ($nameFits -eq 'unknown') { $process.ProcTree.Reads['the end of Name'] = [double]::PositiveInfinity }
                $process
            }
            if ($unread) { Write-Warning "Could not read $unread of the processes of $(ConvertTo-Printable $census.host), and any of those may fit." }
        }
    }
}

# Returns yes, no, or unknown if a pattern goes on where the kernel has cut the name.
function Test-Name($Row, [string[]]$Patterns) {
    $whole = Get-WholeName $Row
    foreach ($pattern in $Patterns) {
        if (@($Row.name, $whole) -like $pattern -or $Row.name -like "$pattern.exe") { return 'yes' }
    }
    $start = Get-NameStart $Row
    if (-not $whole -and $start -and $Patterns.Where({ $_.StartsWith($start, 'OrdinalIgnoreCase') })) { return 'unknown' }
    'no'
}

# Follows the depths of a census, which unlike its parent ids are never stale.
function Select-Child($Rows, [int[]]$ParentId, [bool]$Recurse) {
    $childrenFit = @{} # by depth, for the latest row at that depth
    foreach ($row in $Rows) {
        $depth = [int]$row.depth
        $fits = $childrenFit[$depth - 1]
        $childrenFit[$depth] = $row.pid -in $ParentId -or ($Recurse -and $fits)
        if ($fits) { $row }
    }
}
