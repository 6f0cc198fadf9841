# The password of each exporter that has listed orphans, by URL, for Stop-ProcTree. An orphan does not carry it,
# because Export-Clixml would write it to a file.
$credentials = @{}

function Get-ProcTreeOrphan {
    <#
    .SYNOPSIS
    Lists the process trees that have lost their parent, with the owner and the cause of each.

    .DESCRIPTION
    An abandoned tree is likely a leak, and Certain is $true if that is proven. If not, Doubt says why. A
    detached one was meant to stay, as a daemon is. For an unverifiable one the facts could not be read.

    A tree has the properties of its root, but the WorkingSetSize of all its Processes. It also has Why, Harm, Holds,
    AbandonedSince, CpuSeconds and CpuCores. Its Id is $null, so that Stop-Process refuses it. Use Stop-ProcTree.

    Give -Url where an exporter runs, even on this host. It has seen how the parents ended. The local program
    has not, so it misses some orphans, and may take an abandoned tree for a detached one.

    .PARAMETER Kind
    Lists only trees of these kinds.

    .PARAMETER Url
    Asks the exporters at these addresses, one after the other, and not the local program. CSName and Url say where
    each tree is. An exporter that fails gives an error. If all fail, the script stops.

    .PARAMETER Credential
    The user and password of those exporters.

    .EXAMPLE
    Get-ProcTreeOrphan -Url http://localhost:10137 -Kind abandoned | Stop-ProcTree -WhatIf

    Shows which leaks would be ended.
    #>
    [CmdletBinding()]
    [OutputType('ProcTree.Orphan')]
    param(
        [ValidateNotNullOrEmpty()][ValidateSet('abandoned', 'detached', 'unverifiable')][string[]]$Kind,
        [ValidateNotNullOrEmpty()][uri[]]$Url,
        [pscredential]$Credential
    )
    $ErrorActionPreference = 'Stop' # or SilentlyContinue would turn a failed census into an empty one
    if ($MyInvocation.ExpectingInput) { throw 'Get-ProcTreeOrphan takes no input. Filter its output with Where-Object.' }
    foreach ($census in Get-Census $PSCmdlet $Url $Credential 'orphans' '--orphans') {
        $credentials[$census.Url] = $Credential
        foreach ($tree in $census.orphans) {
            if (-not $Kind -or $tree.kind -in $Kind) { ConvertTo-Orphan $census $tree }
        }
    }
}
