# Turns the parts of a document into the objects that the commands return.

# A local process is a System.Diagnostics.Process with more properties. So it has all that Get-Process gives, and
# Stop-Process, Wait-Process and Get-Process take that one process. Any other object they would take by its Name.
function ConvertTo-Process($Document, $Row) {
    $process = if (-not $Document.Url -and $Row.identity) { Find-LocalProcess $Row.pid }
    New-Target 'ProcTree.Process' (ConvertTo-Value $Document $Row) $process $Document.Withheld
}

# An orphan has the values of its root, but the memory of the whole tree.
function ConvertTo-Orphan($Document, $Tree) {
    $values = ConvertTo-Value $Document $Tree.root
    foreach ($name in 'WorkingSetSize', 'WS', 'WorkingSet', 'WorkingSet64') { $values[$name] = $Tree.resident_bytes }
    $values.OwnerKind = $Tree.owner.kind
    $values.Owner = $Tree.owner.name
    $values.Kind = $Tree.kind
    $values.Certain = [bool]$Tree.certain
    $values.Doubt = "$($Tree.doubt)"
    $values.AbandonedSince = ConvertTo-LocalTime $Tree.abandoned_since
    $values.Evidence = $Tree.evidence
    $values.Why = $Tree.why
    $values.Harm = "$($Tree.harm)"
    $values.CpuSeconds = $Tree.cpu_seconds
    $values.CpuCores = $Tree.cpu_cores
    $values.Holds = $Tree.holds
    $values.FormerParentId = $Tree.former_parent.pid
    $values.FormerParentName = $Tree.former_parent.name
    $values.Processes = @(foreach ($row in $Tree.processes) { ConvertTo-Process $Document $row })
    New-Target 'ProcTree.Orphan' $values $null $Document.Withheld
}

function ConvertTo-Value($Document, $Row) {
    $used = $Row.resources
    $started = ConvertTo-LocalTime $Row.start_time
    $name = Get-WholeName $Row
    if (-not $name) { $name = $Row.name }
    [ordered]@{
        # As Win32_Process has them.
        ProcessId           = [int]$Row.pid
        ParentProcessId     = $Row.ppid
        Name                = $name
        ExecutablePath      = $Row.executable
        CommandLine         = $Row.cmdline
        CreationDate        = $started
        WorkingSetSize      = $Row.resident_bytes
        ThreadCount         = $Row.threads
        SessionId           = $Row.session
        KernelModeTime      = if ($null -ne $Row.cpu_system_seconds) { [long]($Row.cpu_system_seconds * 1e7) }
        UserModeTime        = if ($null -ne $Row.cpu_user_seconds) { [long]($Row.cpu_user_seconds * 1e7) }
        HandleCount         = $used.descriptors
        VirtualSize         = $used.virtual_bytes
        PageFileUsage       = if ($null -ne $used.committed_bytes) { $used.committed_bytes -shr 10 }
        PeakWorkingSetSize  = if ($null -ne $used.peak_resident_bytes) { $used.peak_resident_bytes -shr 10 }
        PeakPageFileUsage   = if ($null -ne $used.peak_committed_bytes) { $used.peak_committed_bytes -shr 10 }
        PeakVirtualSize     = $used.peak_virtual_bytes
        PrivatePageCount    = $used.private_bytes
        PageFaults          = $used.page_faults
        ReadOperationCount  = $used.read_operations
        WriteOperationCount = $used.write_operations
        OtherOperationCount = $used.other_operations
        ReadTransferCount   = $used.read_bytes
        WriteTransferCount  = $used.write_bytes
        OtherTransferCount  = $used.other_bytes
        Caption             = $name
        CSName              = $Document.host

        # As Get-Process has them.
        ProcessName         = if ($null -ne $name) { $name -replace '\.exe$' }
        Path                = $Row.executable
        StartTime           = $started
        CPU                 = if ($null -ne $Row.cpu_user_seconds) { [double]$Row.cpu_user_seconds + $Row.cpu_system_seconds }
        WS                  = $Row.resident_bytes
        WorkingSet          = $Row.resident_bytes
        WorkingSet64        = $Row.resident_bytes
        Handles             = $used.descriptors
        SI                  = $Row.session

        WorkingSetPrivate   = $used.private_resident_bytes
        State               = $Row.state
        Program             = $Row.program
        UserName            = $Row.user
        OwnerKind           = $Row.owner.kind
        Owner               = $Row.owner.name
        HeldBy              = $Row.holders.pid
        Spared              = "$($Row.spared)"
        Identity            = $Row.identity
        Origin              = Get-Origin $Document
        Url                 = $Document.Url
    }
}

# Linux keeps 15 bytes of a name, and macOS 16. This finds the rest in the executable or the command line.
# It returns $null for a name that may be cut, and whose rest is unknown.
function Get-WholeName($Row) {
    $start = Get-NameStart $Row
    if ($start.Length -eq $Row.name.Length -and [Text.Encoding]::UTF8.GetByteCount($start) -notin 15, 16) { return $Row.name }
    $escaped = [regex]::Escape($start)
    if ($Row.executable -cmatch "[/\\]($escaped[^/\\]*)$") { return $Matches[1] }
    # In a command line, a name that has spaces could end at any of them.
    if ($start -notmatch ' ' -and $Row.cmdline -cmatch "(?:^|[ /])($escaped[^ /]*)(?: |$)") { return $Matches[1] }
    $null
}

# Returns the name without a last letter that the kernel has cut in half.
function Get-NameStart($Row) {
    "$($Row.name)".TrimEnd([char]0xFFFD)
}

function ConvertTo-Probe($Answer, [string]$Url) {
    [pscustomobject]@{
        PSTypeName   = 'ProcTree.Probe'
        ProcessId    = $Answer.pid
        Verdict      = $Answer.verdict
        Reason       = if ($Answer.detail) { $Answer.detail } else { $Answer.reason }
        ExitCode     = $Answer.exit_code
        Signal       = $Answer.signal
        CreationDate = ConvertTo-LocalTime $Answer.start_time
        Identity     = $Answer.identity
        CSName       = $Answer.host
        Url          = $Url
    }
}

function ConvertTo-Outcome($Row) {
    [pscustomobject]@{
        PSTypeName = 'ProcTree.Outcome'
        ProcessId  = [int]$Row.pid
        Outcome    = $Row.outcome
        Program    = $Row.program
        Detail     = $Row.detail
        Identity   = $Row.identity
    }
}

# Every date is local, because PowerShell ignores the zone when it compares one with Get-Date.
# Without the else, the result would be an empty pipeline, which ConvertTo-Json of Windows PowerShell prints as {}.
function ConvertTo-LocalTime($Time) {
    if ($Time) { ([datetime]$Time).ToLocalTime() } else { $null }
}

function New-Failure([string]$ErrorId, [string]$Message, $Target) {
    $exception = [InvalidOperationException]::new((ConvertTo-Printable $Message.Trim()))
    [Management.Automation.ErrorRecord]::new($exception, $ErrorId, 'InvalidOperation', $Target)
}
