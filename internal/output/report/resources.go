package report

import (
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Resources are the figures of a process that a census has only on request, because they cost more reads.
type Resources struct {
	// Descriptors counts the open descriptors of the process, or on Windows its handles.
	Descriptors *uint64 `json:"descriptors,omitempty"`
	PageFaults  *uint64 `json:"page_faults,omitempty"`

	VirtualBytes       *uint64 `json:"virtual_bytes,omitempty"`
	PeakVirtualBytes   *uint64 `json:"peak_virtual_bytes,omitempty"`
	PeakResidentBytes  *uint64 `json:"peak_resident_bytes,omitempty"`
	CommittedBytes     *uint64 `json:"committed_bytes,omitempty"`
	PeakCommittedBytes *uint64 `json:"peak_committed_bytes,omitempty"`
	PrivateBytes       *uint64 `json:"private_bytes,omitempty"`
	// PrivateResidentBytes is the private working set.
	PrivateResidentBytes *uint64 `json:"private_resident_bytes,omitempty"`

	ReadOperations  *uint64 `json:"read_operations,omitempty"`
	WriteOperations *uint64 `json:"write_operations,omitempty"`
	OtherOperations *uint64 `json:"other_operations,omitempty"`
	ReadBytes       *uint64 `json:"read_bytes,omitempty"`
	WriteBytes      *uint64 `json:"write_bytes,omitempty"`
	OtherBytes      *uint64 `json:"other_bytes,omitempty"`
}

// ResourceExtras are the figures that [ResourcesOf] uses, and that a reader gives only on request.
const ResourceExtras = snapshot.FigurePeaks | snapshot.FigureCommit | snapshot.FigureTransfers | snapshot.FigureOtherIO |
	snapshot.FigurePrivateResident

// ResourcesOf converts what was read of a process. It returns nil if no figure is known.
func ResourcesOf(read *snapshot.Resources) *Resources {
	has, extras := read.Known.Has, fact.OrZero(read.Extras)
	r := Resources{
		Descriptors:  Known(read.Descriptors, has(snapshot.FigureDescriptors)),
		PageFaults:   Known(read.MinorFaults+read.MajorFaults, has(snapshot.FigureFaults)),
		VirtualBytes: Known(read.VirtualBytes, has(snapshot.FigureMemory)),

		PrivateResidentBytes: Known(extras.PrivateResidentBytes, has(snapshot.FigurePrivateResident)),
	}
	if has(snapshot.FigurePeaks) {
		r.PeakVirtualBytes, r.PeakResidentBytes = new(extras.PeakVirtualBytes), new(extras.PeakResidentBytes)
	}
	if has(snapshot.FigureCommit) {
		r.CommittedBytes, r.PeakCommittedBytes = new(extras.CommittedBytes), new(extras.PeakCommittedBytes)
		r.PrivateBytes = new(extras.PrivateBytes)
	}
	if has(snapshot.FigureTransfers) {
		r.ReadOperations, r.ReadBytes = new(extras.Reads.Operations), new(extras.Reads.Bytes)
		r.WriteOperations, r.WriteBytes = new(extras.Writes.Operations), new(extras.Writes.Bytes)
	}
	if has(snapshot.FigureOtherIO) {
		r.OtherOperations, r.OtherBytes = new(extras.OtherIO.Operations), new(extras.OtherIO.Bytes)
	}
	return Known(r, r != Resources{})
}
