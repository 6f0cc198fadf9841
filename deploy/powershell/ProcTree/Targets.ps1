# A target is an object that stands for one process: one of this module, or one of Get-Process or Start-Process.

$getProcessProperties = (Get-Process -Id $PID).PSObject.Properties.Name -notlike '_*'
$unknownProperties = @{} # by name

# Adds the values to $Process, or if there is none, to a new object. That object has the other properties of
# Get-Process too, as unknown values. Its Id is one of them, so Stop-Process refuses the object.
#
# An unknown value is $null, which passes filters such as -lt and -notlike. So each one counts how often it is read.
# The first read of a value that an exporter withholds writes $Withheld.Warning. A property cannot raise an error.
function New-Target([string]$TypeName, $Values, $Process, [hashtable]$Withheld) {
    $target = $Process
    if (-not $target) {
        $target = [pscustomobject]@{}
        foreach ($name in $getProcessProperties) { if (-not $Values.Contains($name)) { $Values[$name] = $null } }
    }
    $reads = @{}
    $members = $target.PSObject.Members # whose Add needs $true to replace a property that PowerShell gives to a Process
    foreach ($value in $Values.GetEnumerator()) {
        $name = $value.Key
        if ($null -ne $value.Value) {
            $members.Add([psnoteproperty]::new($name, $value.Value), $true)
            continue
        }
        if (-not $unknownProperties.ContainsKey($name)) { $unknownProperties[$name] = New-UnknownProperty $name }
        $members.Add($unknownProperties[$name], $true)
        $reads[$name] = 0
    }
    # A member set is not a property, so it is not shown or exported.
    [psnoteproperty[]]$hidden = [psnoteproperty]::new('Reads', $reads), [psnoteproperty]::new('Withheld', $Withheld)
    $members.Add([Management.Automation.PSMemberSet]::new('ProcTree', $hidden))
    $target.PSObject.TypeNames.Insert(0, $TypeName)
    $target
}

function New-UnknownProperty([string]$Name) {
    $getter = "`$this.ProcTree.Reads.$Name++"
    if ($Name -in 'CommandLine', 'ExecutablePath', 'Path') {
        $getter += '; $withheld = $this.ProcTree.Withheld; if ($withheld.Count) { Write-Warning $withheld.Warning; $withheld.Clear() }'
    }
    [psscriptproperty]::new($Name, [scriptblock]::Create("$getter; `$null"))
}

# Throws if a filter may have chosen the target only because a value was unknown.
function Assert-ChosenByKnownValue($Target) {
    $reads = $Target.ProcTree.Reads
    if (-not $reads.Count) { return }
    # What reads every property, as Export-Csv does, is not a filter.
    $readsOfAll = ($reads.Values | Measure-Object -Minimum).Minimum
    $names = $reads.Keys.Where({ $reads[$_] -gt $readsOfAll }) -join ', '
    if ($names) {
        throw "Process $($Target.ProcessId) may have passed a filter by mistake, because a value that was read is unknown: $names. " +
        "To end it anyway, use Stop-ProcTree -Identity $($Target.Identity)."
    }
}

# Returns the ProcessId, Identity and Origin of a target. Ended is set instead if its process is known to have ended.
function Resolve-Target($Target) {
    $ErrorActionPreference = 'Stop'
    if ($Target.ProcTree -is [Management.Automation.PSMemberSet] -and $Target.Origin) {
        return @{ ProcessId = $Target.ProcessId; Identity = $Target.Identity; Origin = $Target.Origin }
    }
    if ($Target -isnot [Diagnostics.Process] -or $null -eq $Target.Id) {
        throw 'The input is not a process from Get-ProcTreeProcess, Get-ProcTreeOrphan, Get-Process or Start-Process.'
    }
    if ($Target.MachineName -ne '.') { throw "Process $($Target.Id) was listed on another host." }

    # If the object's process still has the id after the probe, then the probe saw that process.
    $probe = Invoke-Program 'probe', "--pid=$($Target.Id)"
    $now = Find-LocalProcess $Target.Id
    if ($Target.HasExited -or -not $now -or ($Target.StartTime -and $now.StartTime -and $Target.StartTime -ne $now.StartTime)) {
        return @{ ProcessId = $Target.Id; Ended = $true }
    }
    # Get-Process reads the name at once, but the start time only when it is first used. An object that has
    # started its process needs neither, because it sees that process exit.
    if (-not $Target.StartInfo.FileName -and $Target.ProcessName -cne $now.ProcessName) {
        throw "Process $($Target.Id) was $($Target.ProcessName) and is now $($now.ProcessName), so its id may have been reused."
    }
    @{ ProcessId = $Target.Id; Identity = $probe.identity; Origin = Get-Origin $probe }
}

# An identity names the same process only in documents of the same origin.
function Assert-SameOrigin($Resolved, $Document) {
    if ($Resolved.Origin -cne (Get-Origin $Document)) {
        throw "Process $($Resolved.ProcessId) was listed on another host, or before a restart of this one."
    }
}

function Find-LocalProcess([int]$Id) {
    try { [Diagnostics.Process]::GetProcessById($Id) } catch [ArgumentException] { $null } # no process has the id
}
