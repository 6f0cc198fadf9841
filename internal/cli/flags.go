package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/proctreeexporter/proctree_exporter/internal/monitor"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/defaults"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// addSharedFlags adds the flags that every command takes. They control how processes are read.
func addSharedFlags(app *kingpin.Application) *monitor.Options {
	o := &monitor.Options{}
	app.Flag("config.file", "YAML file of watched trees and of orphans to ignore, or a folder of such files.").
		PlaceHolder("FILE").StringVar(&o.ConfigFile)
	app.Flag("path.procfs", "Where procfs is mounted (Linux).").
		Default(defaults.ProcFS).StringVar(&o.ProcFS)
	app.Flag("path.cgroupfs", "Where the cgroup file systems are mounted (Linux).").
		Default(monitor.DefaultCgroupFS).StringVar(&o.CgroupFS)
	app.Flag("path.podlogs", "The kubelet's directory of pod logs, whose entries give pods their names (Linux).").
		Default(monitor.DefaultPodLogs).StringVar(&o.PodLogs)
	choose(app.Flag("census.source", "How to read processes: auto, or on Linux procfs or bpf.").
		Default(string(snapshot.SourceAuto)), &o.Source, snapshot.SourceAuto, snapshot.SourceProcfs, snapshot.SourceBPF)
	bind(app.Flag("census.timeout", "The longest that a census may take. A scrape's own time-out shortens it.").
		Default(defaults.Timeout.String()), &o.Timeout, positiveDuration)
	bind(app.Flag("collector.max-names", "How many names a metric keeps before it folds the rest into (other).").
		Default(strconv.Itoa(monitor.DefaultMaxNames)), &o.MaxNames, count)
	return o
}

// bind sets the parser of a flag. An error then names the flag, which the errors of kingpin's own parsers do not.
func bind[T any](flag *kingpin.FlagClause, into *T, parse func(string) (T, error)) {
	name := flag.Model().Name
	flag.SetValue(setter(func(text string) (err error) {
		if *into, err = parse(text); err != nil {
			return fmt.Errorf("--%s=%s: %w", name, text, err)
		}
		return nil
	}))
}

// bindEach is bind for a flag that may be repeated.
func bindEach[T any](flag *kingpin.FlagClause, into *[]T, parse func(string) (T, error)) {
	bind(flag, into, func(text string) ([]T, error) {
		value, err := parse(text)
		return append(*into, value), err
	})
	flag.SetValue(repeatable{flag.Model().Value})
}

type repeatable struct{ kingpin.Value }

func (repeatable) IsCumulative() bool { return true }

type setter func(string) error

func (s setter) Set(text string) error { return s(text) }
func (s setter) String() string        { return "" }

// choose limits a flag to a list of values, and offers those values to the shell's completion.
func choose[T ~string](flag *kingpin.FlagClause, into *T, choices ...T) {
	for _, choice := range choices {
		flag.HintOptions(string(choice))
	}
	bind(flag, into, func(text string) (T, error) {
		if !slices.Contains(choices, T(text)) {
			return "", fmt.Errorf("must be one of %v", choices)
		}
		return T(text), nil
	})
}

func count(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, errors.New("must be a whole number, 0 or more")
	}
	return int(n), nil
}

func positiveDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("must be a duration above zero, such as 900ms or 5s")
	}
	return d, nil
}
