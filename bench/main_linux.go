// Command bench measures what a scrape costs beside Debian's peers, in a private pid namespace, and
// fails if a target is missed. Run it with `make bench`.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

var (
	exporter = flag.String("exporter", "./proctree_exporter", "the binary to measure")
	rounds   = flag.Int("rounds", 6, "how many turns each contender gets in each scene")
	only     = flag.String("scenes", "", "a regular expression that picks scenes by their title; . picks all, also the slow ones")
	rivals   = flag.String("contenders", "", "a regular expression that picks contenders by their name")
	threads  = flag.Int("idle-threads", 0, "be an idle process with this many threads")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	var err error
	switch {
	case *threads > 0:
		idle(*threads)
	case os.Getpid() != 1:
		cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
		cmd.SysProcAttr, cmd.Stdout, cmd.Stderr = stage.NewNamespace(), os.Stdout, os.Stderr
		err = cmd.Run()
	default:
		if err = stage.MountProc(); err == nil {
			err = run()
		}
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

// picker reports whether a scene is to be measured. A slow scene is measured only if it is asked for.
type picker func(title string, slow bool) bool

func run() error {
	pattern, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	picked := func(title string, slow bool) bool { return pattern.MatchString(title) && (!slow || *only != "") }
	results := results{}
	for _, s := range scenes {
		if !picked(s.title, s.slow) {
			continue
		}
		log.Println("measuring", s.title)
		if results[s.title], err = s.measure(); err != nil {
			return fmt.Errorf("%s: %w", s.title, err)
		}
	}
	cheap := true
	if len(results) > 0 {
		results.printTables()
		cheap = results.printTargets()
	}
	quick, err := printPortSearch(picked)
	if err != nil {
		return err
	}
	bounded, err := printStresses(picked)
	if err == nil && (!cheap || !quick || !bounded) {
		return errors.New("a target was missed")
	}
	return err
}
