package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/proctreeexporter/proctree_exporter/internal/lineage/namedgroups"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/summary"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// These have the names, labels and types that process-exporter gives them.

func groupGauge(name, help string, labels ...string) family {
	return define(prometheus.GaugeValue, "namedprocess_namegroup_"+name, help, append([]string{"groupname"}, labels...))
}

func groupCounter(name, help string, labels ...string) family {
	return define(prometheus.CounterValue, "namedprocess_namegroup_"+name, help, append([]string{"groupname"}, labels...))
}

var (
	namedProcesses   = groupGauge("num_procs", "Processes in the group.")
	namedThreads     = groupGauge("num_threads", "Threads of those processes.")
	namedDescriptors = groupGauge("open_filedesc", "Their open descriptors, or on Windows their handles.")
	namedWorstRatio  = groupGauge("worst_fd_ratio", "The largest share of its limit on descriptors that one of them uses.")
	namedOldest      = groupGauge("oldest_start_time_seconds", "When the oldest of them started.")
	namedMemory      = groupGauge("memory_bytes", "Their memory, by type.", "memtype")
	namedStates      = groupGauge("states", "Their threads, by state.", "state")
	namedChannels    = groupGauge("threads_wchan", "Their threads, by the kernel function in which they sleep.", "wchan")

	namedCPU         = groupCounter("cpu_seconds_total", "CPU time spent in the group.", "mode")
	namedRead        = groupCounter("read_bytes_total", "Bytes that the group has read.")
	namedWritten     = groupCounter("write_bytes_total", "Bytes that the group has written.")
	namedMajorFaults = groupCounter("major_page_faults_total", "Page faults in the group that needed a read from storage.")
	namedMinorFaults = groupCounter("minor_page_faults_total", "Other page faults in the group.")
	namedSwitches    = groupCounter("context_switches_total", "Context switches in the group.", "ctxswitchtype")

	threadCount       = groupGauge("thread_count", "Threads of this name.", "threadname")
	threadCPU         = groupCounter("thread_cpu_seconds_total", "CPU time spent by threads of this name.", "threadname", "mode")
	threadIO          = groupCounter("thread_io_bytes_total", "Bytes that threads of this name have read or written.", "threadname", "iomode")
	threadMajorFaults = groupCounter("thread_major_page_faults_total", "Major page faults of threads of this name.", "threadname")
	threadMinorFaults = groupCounter("thread_minor_page_faults_total", "Minor page faults of threads of this name.", "threadname")
	threadSwitches    = groupCounter("thread_context_switches_total", "Context switches of threads of this name.", "threadname", "ctxswitchtype")

	scrapeErrors  = define(prometheus.CounterValue, "namedprocess_scrape_errors", "Censuses that failed as a whole.", nil)
	readErrors    = define(prometheus.CounterValue, "namedprocess_scrape_procread_errors", "Reads of a process in a group that failed.", nil)
	partialErrors = define(prometheus.CounterValue, "namedprocess_scrape_partial_errors", "Reads of a process in a group that were denied in part.", nil)
)

var stateNames = [...]string{
	snapshot.ThreadRunning: "Running", snapshot.ThreadSleeping: "Sleeping", snapshot.ThreadBlocked: "Waiting",
	snapshot.ThreadZombie: "Zombie", snapshot.ThreadOther: "Other",
}

func (out sink) groups(result *namedgroups.Result) {
	out.value(readErrors, float64(result.Failed))
	out.value(partialErrors, float64(result.Denied))
	for i := range result.Groups {
		g := &result.Groups[i]
		if g.Processes > 0 || g.Name != summary.Other { // an empty "(other)" must not look like a service that is down
			out.held(g.Name, &g.Held)
		}
		out.spent(g)
		for name, threads := range g.Threads {
			out.threads(g.Name, name, &threads)
		}
	}
}

// figures is a sink that sends a value only if its figure is known.
type figures struct {
	sink
	known snapshot.Figure
}

func (out figures) of(figure snapshot.Figure, f family, v float64, labels ...string) {
	if out.known.Has(figure) {
		out.value(f, v, labels...)
	}
}

func (out sink) held(group string, h *namedgroups.Held) {
	out.count(namedProcesses, h.Processes, group)
	if !h.Oldest.IsZero() {
		out.value(namedOldest, float64(h.Oldest.Unix()), group)
	}
	known := figures{out, h.Known}
	known.of(snapshot.FigureThreads, namedThreads, float64(h.ThreadCount), group)
	known.of(snapshot.FigureDescriptors, namedDescriptors, float64(h.Descriptors), group)
	known.of(snapshot.FigureDescriptorLimit, namedWorstRatio, h.WorstDescriptorRatio, group)
	known.of(snapshot.FigureMemory, namedMemory, float64(h.ResidentBytes), group, "resident")
	known.of(snapshot.FigureMemory, namedMemory, float64(h.VirtualBytes), group, "virtual")
	known.of(snapshot.FigureSwap, namedMemory, float64(h.SwappedBytes), group, "swapped")
	known.of(snapshot.FigureProportional, namedMemory, float64(h.ProportionalBytes), group, "proportionalResident")
	known.of(snapshot.FigureProportional, namedMemory, float64(h.ProportionalSwappedBytes), group, "proportionalSwapped")
	for state, n := range h.ThreadStates {
		known.of(snapshot.FigureStates, namedStates, float64(n), group, stateNames[state])
	}
	for channel, n := range h.WaitChannels {
		out.count(namedChannels, n, group, channel)
	}
}

func (out sink) spent(g *namedgroups.Group) {
	known := figures{out, g.Counted}
	known.of(snapshot.FigureCPU, namedCPU, g.UserTime.Seconds(), g.Name, "user")
	known.of(snapshot.FigureCPU, namedCPU, g.SystemTime.Seconds(), g.Name, "system")
	known.of(snapshot.FigureIO, namedRead, float64(g.ReadBytes), g.Name)
	known.of(snapshot.FigureIO, namedWritten, float64(g.WriteBytes), g.Name)
	known.of(snapshot.FigureFaults, namedMajorFaults, float64(g.MajorFaults), g.Name)
	known.of(snapshot.FigureFaults, namedMinorFaults, float64(g.MinorFaults), g.Name)
	known.of(snapshot.FigureSwitches, namedSwitches, float64(g.VoluntarySwitches), g.Name, "voluntary")
	known.of(snapshot.FigureSwitches, namedSwitches, float64(g.ForcedSwitches), g.Name, "nonvoluntary")
}

func (out sink) threads(group, name string, t *namedgroups.Threads) {
	out.count(threadCount, t.Count, group, name)
	known := figures{out, t.Counted}
	known.of(snapshot.FigureCPU, threadCPU, t.UserTime.Seconds(), group, name, "user")
	known.of(snapshot.FigureCPU, threadCPU, t.SystemTime.Seconds(), group, name, "system")
	known.of(snapshot.FigureIO, threadIO, float64(t.ReadBytes), group, name, "read")
	known.of(snapshot.FigureIO, threadIO, float64(t.WriteBytes), group, name, "write")
	known.of(snapshot.FigureFaults, threadMajorFaults, float64(t.MajorFaults), group, name)
	known.of(snapshot.FigureFaults, threadMinorFaults, float64(t.MinorFaults), group, name)
	known.of(snapshot.FigureSwitches, threadSwitches, float64(t.VoluntarySwitches), group, name, "voluntary")
	known.of(snapshot.FigureSwitches, threadSwitches, float64(t.ForcedSwitches), group, name, "nonvoluntary")
}
