package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// stress is a case that could use memory without a bound.
type stress struct {
	title string
	// processes is how many there are. Each has about argumentBytes of arguments.
	processes, argumentBytes int
	config                   string
	// refusal is set if the exporter must refuse the config, and is a part of its message.
	refusal string
	// readers ask for each of the paths, all at once and several times.
	readers int
	paths   []string
	limit   float64 // MiB of peak RSS
	slow    bool
}

var (
	page = []string{"/tree"}
	api  = []string{"/api/v1/processes", "/api/v1/processes?cmdline=1", "/api/v1/orphans"}
)

var stresses = []stress{
	{title: "32 readers of `/tree`, 10,000 processes", processes: 10_000, readers: 32, paths: page, limit: 128},
	{title: "32 readers of the API, 10,000 processes", processes: 10_000, readers: 32, paths: api, limit: 128},
	{title: "8 readers of `/tree`, 30,000 processes", processes: 30_000, readers: 8, paths: page, limit: 192, slow: true},
	{title: "8 readers of the API, 30,000 processes", processes: 30_000, readers: 8, paths: api, limit: 192, slow: true},
	{
		title: "60 processes with 1.9 MB of arguments, and a `cmdline` selector", processes: 60, argumentBytes: 1_900_000,
		config: `trees: [{name: t, root: {cmdline: ['agent\.js$']}}]`, readers: 1, paths: []string{"/metrics"}, limit: 128,
	},
	{title: "The same processes on the page, with command lines", processes: 60, argumentBytes: 1_900_000, readers: 1, paths: page, limit: 128},
	{
		title:  "A 40 KB config that repeats a pattern through aliases, and is refused",
		config: "orphans: {ignore: [{cmdline: [&a " + strings.Repeat("x", 20_000) + strings.Repeat(", *a", 5000) + "]}]}", refusal: "aliases", limit: 128,
	},
}

// measure returns the peak RSS of each of our contenders, in MiB.
func (s stress) measure() (map[string]float64, error) {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	defer strike()
	if err := s.stage(); err != nil {
		return nil, err
	}
	peaks := map[string]float64{}
	for name, flags := range sources {
		if peaks[name], err = s.peak(flags, dir+"/config.yml"); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return peaks, nil
}

func (s stress) stage() error {
	const longestArgument = 100_000 // the kernel allows 128 KiB
	program, err := exec.LookPath("sleep")
	if err != nil {
		return err
	}
	args := append([]string{"3600"}, slices.Repeat([]string{strings.Repeat("0", longestArgument)}, s.argumentBytes/longestArgument)...)
	for range s.processes {
		if _, err := spawn(program, args...); err != nil {
			return err
		}
	}
	return nil
}

func (s stress) peak(flags []string, configFile string) (float64, error) {
	if err := os.WriteFile(configFile, nil, 0o644); err != nil {
		return 0, err
	}
	flags = slices.Concat(flags, []string{"--web.expose-cmdline", "--web.enable-lifecycle", "--config.file=" + configFile})
	server, err := startServer(regexp.MustCompile(`proctree_census_success 1`), *exporter, flags)
	if err != nil {
		return 0, err
	}
	if err := errors.Join(os.WriteFile(configFile, []byte(s.config), 0o644), s.reload(server)); err != nil {
		return 0, err
	}
	errs := make([]error, s.readers)
	var readers sync.WaitGroup
	for reader := range s.readers {
		readers.Go(func() {
			for turn := range 6 {
				_, err := fetch(server.url + s.paths[(reader+turn)%len(s.paths)])
				errs[reader] = cmp.Or(errs[reader], err)
			}
		})
	}
	readers.Wait()
	return server.peakRSS(), cmp.Or(cmp.Or(errs...), server.pass())
}

// reload has a running exporter take the config, or refuse it if it should.
func (s stress) reload(server contender) error {
	res, err := http.Post(server.url+"/-/reload", "", nil)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	message, err := io.ReadAll(res.Body)
	if refused := res.StatusCode != http.StatusOK; refused != (s.refusal != "") || !strings.Contains(string(message), s.refusal) {
		return fmt.Errorf("the reload gave %s: %s", res.Status, message)
	}
	return err
}

// printStresses measures the cases that the pattern picks, and reports whether all stayed within their limits.
func printStresses(picked picker) (met bool, err error) {
	if !slices.ContainsFunc(stresses, func(s stress) bool { return picked(s.title, s.slow) }) {
		return true, nil
	}
	met = true
	fmt.Printf("\n| Peak RSS | procfs | BPF | At most | |\n|---|--:|--:|--:|---|\n")
	for _, s := range stresses {
		if !picked(s.title, s.slow) {
			continue
		}
		peaks, err := s.measure()
		if err != nil {
			return false, fmt.Errorf("%s: %w", s.title, err)
		}
		verdict := "met"
		if max(peaks[procfs], peaks[withBPF]) > s.limit {
			verdict, met = "MISSED", false
		}
		fmt.Printf("| %s | %.0f MiB | %.0f MiB | %.0f MiB | %s |\n", s.title, peaks[procfs], peaks[withBPF], s.limit, verdict)
	}
	return met, nil
}
