package collector_test

import (
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/proctreeexporter/proctree_exporter/collector"
	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/dev/suite"
)

func TestMain(m *testing.M) { suite.Main(m) }

func Example() {
	c, err := collector.New(collector.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	registry := prometheus.NewRegistry()
	registry.MustRegister(c)

	families, _ := registry.Gather()
	for _, family := range families {
		if family.GetName() == "proctree_census_success" {
			fmt.Println(family.GetMetric()[0].GetGauge().GetValue())
		}
	}
	// Output: 1
}

func TestAProgramCanWatchItsOwnWorkers(t *testing.T) {
	stage.Start(t, stage.Role{Name: "embedded", Children: []stage.Role{{}, {}}})
	c, err := collector.New(collector.Options{ConfigFile: stage.File(t, "config.yml", "trees: [{name: t, root: {comm: [embedded]}}]")})
	stage.Must(t, err)

	// Both of these use a pedantic registry, which checks each sample against its description.
	stage.Must(t, testutil.CollectAndCompare(c, strings.NewReader(`
# HELP proctree_tree_processes Members of a watched tree by state.
# TYPE proctree_tree_processes gauge
proctree_tree_processes{state="alive",tree="t"} 3
proctree_tree_processes{state="unverifiable",tree="t"} 0
proctree_tree_processes{state="zombie",tree="t"} 0
`), "proctree_tree_processes"))
	if problems, err := testutil.CollectAndLint(c); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}

	stage.Must(t, c.Close())
	if n := testutil.CollectAndCount(c, "proctree_processes"); n != 0 {
		t.Errorf("a closed collector gave %d process gauges", n)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, opts := range []collector.Options{{MaxNames: -1}, {Timeout: -1}, {Source: "ps"}, {ConfigFile: "no-such-file.yml"}} {
		if _, err := collector.New(opts); err == nil {
			t.Errorf("%+v was accepted", opts)
		}
	}
}
