package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// hosts selects what the fleet's variables have chosen.
const hosts = `job=~"$job", instance=~"$instance"`

// pidUse counts threads where the OS does, since on Linux each takes a pid.
func pidUse(selector string) string {
	return `(proctree_threads{` + selector + `} or sum without (state) (proctree_processes{` + selector + `, state!="omitted"})) / proctree_pid_limit{` + selector + `}`
}

func fleet() *boardBuilder {
	const (
		abandoned = `proctree_orphan_trees{` + hosts + `, kind="abandoned"}`
		zombies   = `proctree_processes{` + hosts + `, state="zombie"}`
		notAlive  = `proctree_tree_verdict{` + hosts + `, verdict!="alive"}`
		unseen    = `1 - (proctree_census_success{` + hosts + `} or on (job, instance) up{` + hosts + `} * 0)`
		latency   = `histogram_quantile(0.9, sum by (job, instance, le) (rate(proctree_census_duration_seconds_bucket{` + hosts + `}[$__rate_interval])))`
	)
	byHost := func(expr string) string { return `sum by (job, instance) (` + expr + `)` }
	worst := func(expr string) string { return `topk(5, ` + byHost(expr) + `)` }
	all := dashboard.VariableOption{Text: dashboard.StringOrArrayOfString{String: new("All")}, Value: dashboard.StringOrArrayOfString{String: new("$__all")}}

	return newBoard("proctree-fleet", "Process trees / Fleet", "Which hosts leak processes, and under which names.").
		WithVariable(variable("job", "Job", "proctree_census_success").Multi(true).IncludeAll(true).Current(all)).
		WithVariable(variable("instance", "Instance", `up{job=~"$job"}`).Multi(true).IncludeAll(true).AllValue(".+").Current(all)).
		WithPanel(statPanel(figure{"Hosts", units.Short, `count(up{` + hosts + `})`, 0}, "Exporters that Prometheus is set to scrape.")).
		WithPanel(statPanel(figure{"Hosts unseen", units.Short, `sum(` + unseen + `)`, 1}, "Hosts whose scrape or census failed. They are missing from the other figures.")).
		WithPanel(statPanel(figure{"Abandoned trees", units.Short, `sum(` + abandoned + `)`, 1}, "Trees that lost their parent and did not mean to outlive it.")).
		WithPanel(statPanel(figure{"Zombies", units.Short, `sum(` + zombies + `)`, 0}, "Processes that have exited and are not yet reaped. A few that come and go are normal.")).
		WithPanel(statPanel(figure{"Bad verdicts", units.Short, `sum(` + notAlive + `)`, 1}, "Watched trees that are orphaned, gone or unverifiable.")).
		WithPanel(statPanel(figure{"Highest pid use", units.PercentUnit, `max(` + pidUse(hosts) + `)`, 0.8}, "The share of its pid limit that the fullest host uses. Windows has no limit.").Decimals(1)).
		WithPanel(tablePanel("Hosts", "Ranked by abandoned trees. Bad verdicts are watched trees that are not alive. Click a heading to rank by it, or an instance to open its dashboard.",
			figure{"Abandoned trees", units.Short, byHost(abandoned), 1},
			figure{"Orphan memory", units.BytesIEC, byHost(`proctree_orphan_group_resident_bytes{` + hosts + `}`), 0},
			figure{"Zombies", units.Short, byHost(zombies), 0},
			figure{"Bad verdicts", units.Short, byHost(notAlive), 1},
			figure{"Unverifiable", units.Short, byHost(`proctree_processes{` + hosts + `, state="unverifiable"}`), 1},
			figure{"Alive", units.Short, byHost(`proctree_processes{` + hosts + `, state="alive"}`), 0},
			figure{"Pid use", units.PercentUnit, byHost(pidUse(hosts)), 0.8},
			figure{"Unseen", units.BoolYesNo, byHost(unseen), 1},
		).OverrideByName("Pid use", properties{{Id: "decimals", Value: 1}}).
			OverrideByName("Instance", linked("Open the host", "/d/proctree-host?${datasource:queryparam}&var-job=${__data.fields.Job:percentencode}&var-instance=${__value.raw:percentencode}&${__url_time_range}"))).
		WithPanel(countGraph("Abandoned trees", "The five worst hosts at each moment.", "{{instance}}", worst(abandoned))).
		WithPanel(countGraph("Zombies", "The five worst hosts at each moment.", "{{instance}}", worst(zombies))).
		WithPanel(graph("Census latency, 90th percentile", "The five slowest hosts at each moment.", units.Seconds, "{{instance}}", `topk(5, `+latency+`)`)).
		WithPanel(tablePanel("Orphans by name", "One name on many hosts points to a program that leaks, and not to a host.",
			figure{"Trees", units.Short, `sum by (name, kind) (proctree_orphan_group_trees{` + hosts + `})`, 0},
			figure{"Hosts", units.Short, `count by (name, kind) (proctree_orphan_group_trees{` + hosts + `})`, 0},
			figure{"Memory", units.BytesIEC, `sum by (name, kind) (proctree_orphan_group_resident_bytes{` + hosts + `})`, 0},
		).Span(12).OverrideByName("Kind", words("abandoned", "detached", "unverifiable"))).
		WithPanel(tablePanel("Zombies by parent", "The programs that fail to reap their children.",
			figure{"Zombies", units.Short, `sum by (name) (proctree_parent_zombies{` + hosts + `})`, 0},
			figure{"Hosts", units.Short, `count by (name) (proctree_parent_zombies{` + hosts + `})`, 0},
			figure{"Longest wait", units.Seconds, `time() - min by (name) (proctree_parent_oldest_zombie_timestamp_seconds{` + hosts + `})`, 900},
		).Span(12))
}
