package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/host/bpf"
)

const (
	bareLoop        = "Bare open-read-close loop over `stat`"
	procfs          = "**proctree_exporter, procfs**"
	bareIterator    = "Bare BPF task iterator"
	withBPF         = "**proctree_exporter, BPF and events**"
	unprivileged    = "**procfs, no privilege, no config**"
	treesBPF        = "**BPF, 20 watched trees**"
	groupsProcfs    = "**procfs as root, groups by `comm`**"
	groupsBPF       = "**BPF, groups by `comm`**"
	nodeExporter    = "node_exporter, `processes` collector alone"
	processExporter = "process-exporter, threads and smaps off"
	// These three have process-exporter's default flags, which turn threads and smaps on.
	swapProcfs   = "**procfs as root, `-config.path`**"
	swapBPF      = "**BPF as root, `-config.path`**"
	peerDefaults = "process-exporter, `-config.path`"
)

// sources has the flags of our two contenders.
var sources = map[string][]string{
	procfs:  {"--census.source=procfs", "--census.events=off"},
	withBPF: {"--census.source=bpf", "--census.events=on"},
}

// contender is one way of looking at every process.
type contender struct {
	name string
	pid  int    // whose CPU time counts; 0 for this process
	url  string // of a server
	pass func() error
	// turn is how many passes it makes in each round, so that cheap ones are not lost in the noise.
	turn int
	// slow gives it a turn only in every third round, and none to warm up.
	slow bool
	// remembers says that the cost of a pass depends on what has run since the last one.
	remembers bool
}

// cost is the mean CPU time of a pass, user and system together, and the peak resident memory. The pass of a server
// is one whole scrape, with its own go_* and process_* metrics and its garbage collection. The peak includes the start.
type cost struct {
	cpu time.Duration
	rss float64 // MiB
}

// measure gives the contenders turns, so that a change in the machine's speed meets them all alike.
func (s scene) measure() (map[string]cost, error) {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	defer strike()
	var flags []string
	var stir func() error
	if s.running > 0 {
		stir, err = s.stageBusy(dir)
	} else {
		flags, err = s.stage(dir)
	}
	if err != nil {
		return nil, err
	}
	contenders, err := s.contenders(dir, flags)
	if err != nil {
		return nil, err
	}

	spent, passes := make([]time.Duration, len(contenders)), make([]int, len(contenders))
	for round := -1; round < *rounds; round++ { // the first only warms up
		for i, c := range contenders {
			if c.slow && round%3 != 0 {
				continue
			}
			used, err := c.takeTurn(stir)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			if round >= 0 {
				spent[i], passes[i] = spent[i]+used, passes[i]+c.turn
			}
		}
	}
	costs := map[string]cost{}
	for i, c := range contenders {
		costs[c.name] = cost{spent[i] / time.Duration(passes[i]), c.peakRSS()}
	}
	return costs, nil
}

// takeTurn returns the CPU time of its passes. If stir is set, the same share of the processes runs before each.
func (c *contender) takeTurn(stir func() error) (used time.Duration, err error) {
	if stir == nil {
		return c.passes(c.turn)
	}
	if c.remembers {
		_, err = c.passes(1) // for what ran during the turns of the others
	}
	for range c.turn {
		if err != nil {
			break
		}
		stirErr := stir()
		more, passErr := c.passes(1)
		used, err = used+more, errors.Join(stirErr, passErr)
	}
	return used, err
}

func (c *contender) passes(n int) (time.Duration, error) {
	before := c.cpu()
	for range n {
		if err := c.pass(); err != nil {
			return 0, err
		}
	}
	time.Sleep(50 * time.Millisecond) // for a garbage collection that the passes began
	return c.cpu() - before, nil
}

const catchAll = `process_names: [{name: "{{.Comm}}", cmdline: [".+"]}]`

func (s scene) contenders(dir string, flags []string) ([]contender, error) {
	// Each scrape must show that it did the work.
	const (
		succeeded  = `(?s)proctree_census_success 1`
		treesAlive = `(.*?verdict="alive"} 1){20}`
		grouped    = `namedprocess_namegroup_num_procs{groupname="\w+"} \d\d`
	)
	wanted, err := regexp.Compile(*rivals)
	if err != nil {
		return nil, err
	}
	all := []contender{{name: bareLoop, pass: readEveryStat, turn: 4}}
	errs := os.WriteFile(dir+"/groups.yml", []byte(catchAll), 0o644)
	serve := func(name string, turn int, proof, program string, args ...string) {
		if !wanted.MatchString(name) {
			return
		}
		if _, err := exec.LookPath(program); err != nil {
			log.Println("left out:", err)
			return
		}
		c, err := startServer(regexp.MustCompile(proof), program, args)
		c.name, c.turn, c.remembers = name, turn, program == *exporter
		c.slow = name == processExporter || name == peerDefaults
		all, errs = append(all, c), errors.Join(errs, err)
	}
	bpfTurn := 20
	if s.running > 0 {
		bpfTurn = 6 // to make the processes run takes far longer than the pass
	}
	iterator, noBPF := bpf.OpenIterator()
	if noBPF != nil {
		log.Println("left out: BPF:", noBPF)
	} else {
		all = append(all, contender{name: bareIterator, turn: bpfTurn, pass: func() error { return drain(iterator) }})
	}
	ours := func(name, source, proof string, flags ...string) {
		if turn := map[string]int{procfs: 4, withBPF: bpfTurn}[source]; source == procfs || noBPF == nil {
			serve(name, turn, proof, *exporter, slices.Concat(flags, sources[source])...)
		}
	}

	switch {
	case s.running > 0:
		ours(unprivileged, procfs, succeeded, "--privilege.uid=10137")
		ours(treesBPF, withBPF, succeeded+treesAlive, "--config.file="+dir+"/trees.yml")
		ours(groupsProcfs, procfs, grouped, "--config.file="+dir+"/groups.yml")
		ours(groupsBPF, withBPF, grouped, "--config.file="+dir+"/groups.yml")
	case s.troubled:
		const proof = succeeded + `.*orphan_trees{kind="detached"} 1000\n` + treesAlive
		ours(procfs, procfs, proof, flags...)
		ours(withBPF, withBPF, proof, flags...)
	default:
		ours(procfs, procfs, succeeded)
		ours(withBPF, withBPF, succeeded)
	}
	if s.title == tenth {
		const proof = `proportionalResident"} [1-9](?s:.*)` + grouped + `(?s:.*)threads_wchan{`
		config := "-config.path=" + dir + "/groups.yml"
		ours(swapProcfs, procfs, proof, config)
		ours(swapBPF, withBPF, proof, config)
		serve(peerDefaults, 1, proof, "prometheus-process-exporter", config)
	}
	if s.title != hugeTenth { // that scene only shows how the cost grows
		serve(nodeExporter, 1, `collector_success{collector="processes"} 1`, "prometheus-node-exporter", "--collector.disable-defaults", "--collector.processes")
		serve(processExporter, 1, grouped, "prometheus-process-exporter", "--config.path="+dir+"/groups.yml", "--threads=false", "--gather-smaps=false")
	}
	return slices.DeleteFunc(all, func(c contender) bool { return !wanted.MatchString(c.name) }), errs
}

func startServer(proof *regexp.Regexp, program string, args []string) (contender, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return contender{}, err
	}
	address := free.Addr().String()
	cmd := exec.Command(program, append(args, "--web.listen-address="+address)...)
	if err := errors.Join(free.Close(), cmd.Start()); err != nil {
		return contender{}, err
	}
	scrape := func() error {
		body, err := fetch("http://" + address + "/metrics")
		if err == nil && !proof.Match(body) {
			err = fmt.Errorf("the scrape does not match %s", proof)
		}
		return err
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err := scrape(); err == nil || time.Now().After(deadline) {
			return contender{pid: cmd.Process.Pid, url: "http://" + address, pass: scrape}, err
		}
	}
}

// fetch asks for gzip, as Prometheus and browsers do.
func fetch(url string) ([]byte, error) {
	res, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, res.Status)
	}
	return io.ReadAll(res.Body)
}

// readEveryStat is the least that any reader of procfs must do.
func readEveryStat() error {
	dir, err := os.Open("/proc")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	var buf [1024]byte
	at := int(dir.Fd())
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		fd, err := unix.Openat(at, name+"/stat", unix.O_RDONLY, 0)
		if err != nil {
			return err
		}
		_, err = unix.Read(fd, buf[:])
		if err := errors.Join(err, unix.Close(fd)); err != nil {
			return err
		}
	}
	return err
}

var drainBuffer [64 << 10]byte

// drain is the least that any reader of the BPF iterator must do: one pass, with nothing decoded.
func drain(iterator *bpf.Iterator) error {
	pass, err := iterator.Open()
	if err != nil {
		return err
	}
	defer pass.Close()
	for {
		switch _, err := pass.Read(drainBuffer[:]); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, unix.EAGAIN):
			return err
		}
	}
}

// cpu reads the process's CPU clock, which is exact where stat counts in ticks.
func (c *contender) cpu() time.Duration {
	const scheduled = 2 // CPUCLOCK_SCHED
	var t unix.Timespec
	_ = unix.ClockGettime(int32(^c.pid<<3|scheduled), &t) // a server that died fails its next scrape
	return time.Duration(t.Nano())
}

func (c *contender) peakRSS() float64 {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(c.pid) + "/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib) // 0 for the bare loops, which have no process of their own
	return kib / 1024
}
