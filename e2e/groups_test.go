package e2e

import (
	"maps"
	"runtime"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// named returns a series of a group. Its other labels must sort after groupname.
func named(metric, group string, labels ...string) string {
	return "namedprocess_namegroup_" + metric + "{" + strings.Join(append([]string{`groupname="` + group + `"`}, labels...), ",") + "}"
}

func TestGroupsOnThisSystem(t *testing.T) {
	privately(t, func(t *testing.T) {
		config := stage.File(t, "config.yml", `process_names: [{name: "q-{{.Matches.Queue}}", comm: [grouped], cmdline: ['--queue=(?P<Queue>\w+)']}]`)
		server := stage.Serve(t, "--config.file="+config)
		root := stage.Start(t, stage.Role{Name: "grouped", Args: []string{"--queue=mail"}, Threads: 20, Children: []stage.Role{{Name: "helper"}}})
		stage.Start(t, stage.Role{Name: "grouped", Args: []string{"--queue=video"}})
		got := server.Await(t, stage.Samples{named("num_procs", "q-mail"): 2, named("num_procs", "q-video"): 1, "namedprocess_scrape_errors": 0})
		for series, least := range map[string]float64{
			named("num_threads", "q-mail"):                        22,
			named("memory_bytes", "q-mail", `memtype="resident"`): 1 << 20,
			named("open_filedesc", "q-mail"):                      6,
			named("oldest_start_time_seconds", "q-mail"):          1e9,
			named("cpu_seconds_total", "q-mail", `mode="user"`):   0,
			named("write_bytes_total", "q-mail"):                  0,
		} {
			if value, present := got[series]; !present || value < least {
				t.Errorf("%s = %v (present: %v), want at least %v", series, value, present, least)
			}
		}
		got.ExpectNone(t, "namedprocess_namegroup_thread", named("memory_bytes", "q-mail", `memtype="proportionalResident"`))
		if runtime.GOOS != "linux" {
			got.ExpectNone(t, "namedprocess_namegroup_worst_fd_ratio", "namedprocess_namegroup_context_switches_total")
		}

		root.End()
		server.Await(t, stage.Samples{named("num_procs", "q-mail"): 1})
		root.Children[0].End()
	})
}

func TestOneScrapeOfGroupsCanBePrinted(t *testing.T) {
	privately(t, func(t *testing.T) {
		stage.Start(t, stage.Role{Name: "grouped", Args: []string{"--queue=mail"}})
		config := stage.File(t, "config.yml", `process_names: [{name: found, comm: [grouped]}, {name: missing, comm: [missing]}]`)
		for line, want := range map[string]stage.Samples{
			"census --format=prom --groups.threads=true --config.file=CONFIG":                  {named("num_procs", "found"): 1, named("num_procs", "missing"): 0},
			"-config.path CONFIG -once-to-stdout-delay 1ms -remove-empty-groups":               {named("num_procs", "found"): 1},
			"-procnames grouped,missing -once-to-stdout-delay=1ms -recheck-with-time-limit=1m": {named("num_procs", "grouped"): 1, named("num_procs", "missing"): 0},
			"serve -namemapping grouped,=(.*) -once-to-stdout-delay=1ms -man=false":            {named("num_procs", "grouped:mail"): 1},
		} {
			args := strings.Fields(line)
			for i := range args {
				args[i] = strings.Replace(args[i], "CONFIG", config, 1)
			}
			got := stage.ParseSamples(t, cli(t, args...).exits(t, 0))
			maps.DeleteFunc(got, func(series string, _ float64) bool { return !strings.Contains(series, "num_procs") })
			if !maps.Equal(got, want) {
				t.Errorf("%s gives %v, want %v", line, got, want)
			}
		}
	})
}

func TestABadCommandLineOfProcessExporterIsRefused(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"-config.file a":              "write -config.file as --config.file",
		"check-config -config.path=a": "write -config.path as --config.file",
		"census --threads":            "write --threads as --groups.threads",
		"census -orphans":             "write -orphans as --orphans",
		"census --orphans --typo":     "unknown long flag '--typo'",
		"-config.path":                "needs an argument",
		"-procnames a -typo":          "not defined: -typo",
		"-threads=maybe":              "-threads",
		"-config.path a -procnames b": "cannot be used with",
		"-namemapping a":              "pairs of a name and a pattern",
		"-namemapping a,(":            "missing closing )",
	} {
		cli(t, strings.Fields(line)...).refuses(t, 2, want)
	}
}
