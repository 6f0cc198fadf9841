package snapshot

import (
	"bytes"
	"context"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

func (s *procfs) resources(ctx context.Context, ids []Identity, extras Figure) []Resources {
	return s.readResources(ctx, ids, extras, false)
}

// extrasAlone is resources for a caller that has the other figures. Proportional memory then needs no other file.
func (s *procfs) extrasAlone(ctx context.Context, ids []Identity, extras Figure) []Resources {
	return s.readResources(ctx, ids, extras, extras == FigureProportional)
}

func (s *procfs) readResources(ctx context.Context, ids []Identity, extras Figure, onlyProportional bool) []Resources {
	m, err := s.mount()
	if err != nil {
		return allMissing(len(ids), ReasonUnreadable)
	}
	return resourcesOfEach(ctx, &s.resourceGuard, ids, func() func(Identity, *Resources) {
		r := &resourceReader{procfs: s, mount: m, extras: extras, onlyProportional: onlyProportional}
		return r.read
	})
}

// resourceReader holds the buffers of one thread.
type resourceReader struct {
	*procfs
	mount  procMount
	extras Figure
	// onlyProportional skips the files that the other figures need.
	onlyProportional bool
	stat             [statSize]byte
	text             []byte
	// The process that is being read, and its result.
	dir processDir
	out *Resources
}

// read opens the files through a descriptor of /proc/N, so that all the files belong to one process.
func (r *resourceReader) read(id Identity, out *Resources) {
	var t task
	fd, err := r.openProcess(id.PID)
	if err == nil {
		defer unix.Close(fd)
		r.dir, r.out = processDir(fd), out
		if r.extras != 0 {
			out.Extras = &Extras{}
		}
		// The io file is read before stat, which has the ReapMark.
		// So if the I/O includes a newly reaped child, the mark has changed too.
		r.readIO()
		t, err = r.readTask(fd, "stat", id.PID, &r.stat)
	}
	if err != nil || t.start != id.Start {
		*out = Resources{}
		if err != nil {
			out.Reason = r.mount.reason(id.PID, err)
		}
		out.Gone = id.PID > 0 && out.Reason == ReasonNone
		return
	}

	var p Process
	r.mount.fill(&p, id.PID, &t)
	out.Usage, out.VirtualBytes, out.ReapMark = p.Usage, t.virtualBytes, t.reapedFaults
	out.MinorFaults, out.MajorFaults = t.faults-t.majorFaults, t.majorFaults
	out.Known |= FigureThreads | FigureCPU | FigureFaults
	if !r.onlyProportional {
		r.readThreads(id.PID, t.threads)
	}
	switch {
	case p.Activity == ActivityLeaderless: // the kernel reads memory and descriptors from the main thread, which has ended
		out.Known &^= FigureSwap
	case p.State == Zombie || p.Kernel: // these have no user memory or descriptors, so 0 is correct for any reader
		out.Known |= FigureMemory | FigureSwap | FigureDescriptors | r.extras&FigureProportional
	case r.onlyProportional:
		r.readProportional()
	default:
		out.Known |= FigureMemory
		r.readDescriptors()
		r.readProportional()
	}
}

// file returns the text of a file, which is valid until the next call. It notes why a file cannot be read.
func (r *resourceReader) file(name string) (text []byte, ok bool) {
	var err error
	r.text, err = r.dir.appendFile(r.text[:0], name, maxDetailFile)
	r.out.Reason.note(fileReason(err))
	return r.text, err == nil
}

func (r *resourceReader) readIO() {
	if r.onlyProportional {
		return
	}
	if text, ok := r.file("io"); ok {
		r.out.Known |= parseStorageIO(text, &r.out.Counters)
		r.addTransfers(text)
	}
}

func parseStorageIO(text []byte, c *Counters) Figure {
	c.ReadBytes, _ = numberAfter(text, "\nread_bytes:")
	c.WriteBytes, _ = numberAfter(text, "\nwrite_bytes:")
	return FigureIO
}

// addTransfers sets Reads and Writes from the text of /proc/N/io.
func (r *resourceReader) addTransfers(text []byte) {
	if !r.extras.Has(FigureTransfers) {
		return
	}
	readBytes, ok1 := numberAfter(text, "rchar:") // the first line
	writeBytes, ok2 := numberAfter(text, "\nwchar:")
	reads, ok3 := numberAfter(text, "\nsyscr:")
	writes, ok4 := numberAfter(text, "\nsyscw:")
	if ok1 && ok2 && ok3 && ok4 {
		r.out.Reads, r.out.Writes = Transfers{Operations: reads, Bytes: readBytes}, Transfers{Operations: writes, Bytes: writeBytes}
		r.out.Known |= FigureTransfers
	}
}

// addPeaks sets the memory peaks from the status file of any thread. A zombie or a kernel thread has no peaks in that file.
func (r *resourceReader) addPeaks(status []byte) {
	if !r.extras.Has(FigurePeaks) {
		return
	}
	residentKiB, hasResident := numberAfter(status, "\nVmHWM:")
	virtualKiB, hasVirtual := numberAfter(status, "\nVmPeak:")
	if hasResident && hasVirtual {
		r.out.PeakResidentBytes, r.out.PeakVirtualBytes = residentKiB<<10, virtualKiB<<10
		r.out.Known |= FigurePeaks
	}
}

// readThreads adds up what procfs shows only for each thread.
func (r *resourceReader) readThreads(pid, count int) {
	ids := []string{strconv.Itoa(pid)}
	if count > 1 {
		var err error
		if ids, err = r.dir.names("task"); err != nil {
			r.out.Reason.note(fileReason(err))
			return
		}
	}
	for _, id := range ids {
		prefix := "" // a single thread has the same status file as its process, which has a shorter path
		if count > 1 {
			prefix = "task/" + id + "/"
		}
		status, ok := r.file(prefix + "status")
		_, state, found := bytes.Cut(status, []byte("\nState:\t"))
		if !ok || !found || len(state) == 0 {
			continue // the thread has ended, or cannot be read
		}
		var own Counters
		own.VoluntarySwitches, _ = numberAfter(status, "\nvoluntary_ctxt_switches:")
		own.ForcedSwitches, _ = numberAfter(status, "\nnonvoluntary_ctxt_switches:")
		r.out.VoluntarySwitches += own.VoluntarySwitches
		r.out.ForcedSwitches += own.ForcedSwitches
		r.out.ThreadStates[threadStateOfLetter(state[0])]++
		if kib, ok := numberAfter(status, "\nVmSwap:"); ok {
			r.out.SwappedBytes, r.out.Known = kib<<10, r.out.Known|FigureSwap
		}
		r.addPeaks(status)
		if r.extras.Has(FigureThreadList) {
			r.listThread(pid, id, own)
		}
	}
	if !r.out.Failed() {
		r.out.Known |= FigureStates | FigureSwitches | r.extras&FigureThreadList
	}
}

func (r *resourceReader) listThread(pid int, id string, switches Counters) {
	prefix := "task/" + id + "/"
	t, err := r.readStat(int(r.dir), prefix+"stat", pid, &r.stat)
	if err != nil {
		r.out.Reason.note(fileReason(err))
		return
	}
	thread := Thread{
		Name: string(t.name), Counters: switches, Known: FigureCPU | FigureFaults | FigureSwitches,
		UserTime: time.Duration(t.userTime) * clockTick, SystemTime: time.Duration(t.systemTime) * clockTick,
	}
	thread.ID, _ = strconv.Atoi(id) // the directory's name is always a number
	thread.MinorFaults, thread.MajorFaults = t.faults-t.majorFaults, t.majorFaults
	if text, ok := r.file(prefix + "io"); ok {
		thread.Known |= parseStorageIO(text, &thread.Counters)
	}
	if channel, ok := r.file(prefix + "wchan"); ok && string(channel) != "0" {
		thread.WaitChannel = string(channel)
	}
	r.out.ThreadList = append(r.out.ThreadList, thread)
}

func (r *resourceReader) readDescriptors() {
	// From Linux 6.2 on, the size of the directory is the count, and anyone may ask for it.
	var info unix.Stat_t
	err := unix.Fstatat(int(r.dir), "fd", &info, 0)
	r.out.Descriptors = uint64(info.Size)
	if err == nil && info.Size == 0 {
		var names []string
		names, err = r.dir.names("fd")
		r.out.Descriptors = uint64(len(names))
	}
	r.out.Reason.note(fileReason(err))
	if err != nil {
		return
	}
	r.out.Known |= FigureDescriptors
	limits, _ := r.file("limits")
	if limit, ok := numberAfter(limits, "\nMax open files"); ok {
		r.out.DescriptorLimit, r.out.Known = limit, r.out.Known|FigureDescriptorLimit
	}
}

func (r *resourceReader) readProportional() {
	if !r.extras.Has(FigureProportional) {
		return
	}
	text, _ := r.file("smaps_rollup")
	resident, ok := numberAfter(text, "\nPss:")
	swapped, _ := numberAfter(text, "\nSwapPss:")
	if ok {
		r.out.ProportionalBytes, r.out.ProportionalSwappedBytes = resident<<10, swapped<<10
		r.out.Known |= FigureProportional
	}
}

// names lists a directory of the process.
func (dir processDir) names(name string) ([]string, error) {
	fd, err := unix.Openat(int(dir), name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), name)
	defer f.Close()
	return f.Readdirnames(0)
}
