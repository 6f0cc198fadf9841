# promtool test rules deploy/prometheus/alerts_test.yml
#
# Samples are a minute apart. Instances that must stay quiet stand beside the one that must fire, and
# the expected alerts are a complete list.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: an abandoned tree that stays
    interval: 1m
    input_series:
      - series: proctree_orphan_group_oldest_start_time_seconds{job="proctree",instance="leaky",name="Web Content&",kind="abandoned"}
        values: 0x20 stale
      - series: proctree_orphan_group_oldest_start_time_seconds{job="proctree",instance="leaky",name="(other)",kind="abandoned"}
        values: 0x20 stale
      - series: proctree_orphan_group_oldest_start_time_seconds{job="proctree",instance="daemon",name="job",kind="detached"}
        values: 0x30
      - series: proctree_orphan_group_oldest_start_time_seconds{job="proctree",instance="denied",name="job",kind="unverifiable"}
        values: 0x30
      - series: proctree_orphan_group_oldest_start_time_seconds{job="proctree",instance="short-lived",name="sleep",kind="abandoned"}
        values: 0+60x30
    alert_rule_test:
      - {alertname: ProctreeAbandonedTrees, eval_time: 7m, exp_alerts: []}
      - alertname: ProctreeAbandonedTrees
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: leaky, name: Web Content&, kind: abandoned}
            exp_annotations:
              summary: Processes are still running after their parent ended.
              description: On leaky, processes named "Web Content&" lost their parent and did not mean to outlive it.
              tree_url: http://leaky/tree?name=Web+Content%26#orphans
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreeabandonedtrees
          - exp_labels: {severity: warning, job: proctree, instance: leaky, name: (other), kind: abandoned}
            exp_annotations:
              summary: Processes are still running after their parent ended.
              description: On leaky, processes named "(other)" lost their parent and did not mean to outlive it.
              tree_url: http://leaky/tree?name=%28other%29#orphans
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreeabandonedtrees
      - {alertname: ProctreeAbandonedTrees, eval_time: 21m, exp_alerts: []}

  - name: orphans of mixed kinds under one name
    interval: 1m
    input_series:
      - series: proctree_orphan_group_trees{job="proctree",instance="leaky",name="node",kind="detached"}
        values: 12x30
      - series: proctree_orphan_group_trees{job="proctree",instance="leaky",name="node",kind="unverifiable"}
        values: 8x30
      - series: proctree_orphan_group_trees{job="proctree",instance="many-names",name="job",kind="detached"}
        values: 19x30
      - series: proctree_orphan_group_trees{job="proctree",instance="many-names",name="(other)",kind="detached"}
        values: 90x30
    alert_rule_test:
      - {alertname: ProctreeOrphansPilingUp, eval_time: 14m, exp_alerts: []}
      - alertname: ProctreeOrphansPilingUp
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: leaky, name: node}
            exp_annotations:
              summary: Orphans of one name are piling up.
              description: On leaky, 20 or more orphaned trees are named "node".
              tree_url: http://leaky/tree?name=node#orphans
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreeorphanspilingup

  - name: zombies that stay
    interval: 1m
    input_series:
      - series: proctree_parent_oldest_zombie_timestamp_seconds{job="proctree",instance="leaky",name="app"}
        values: 0x30
      - series: proctree_parent_zombies{job="proctree",instance="leaky",name="app"}
        values: 1x30
      - series: proctree_census_source_info{job="proctree",instance="leaky",source="procfs"}
        values: 1x30
      - series: proctree_parent_oldest_zombie_timestamp_seconds{job="proctree",instance="busy",name="make"}
        values: 0+60x30
      - series: proctree_parent_zombies{job="proctree",instance="busy",name="make"}
        values: 200x30
      - series: proctree_parent_oldest_zombie_timestamp_seconds{job="proctree",instance="windows",name="app"}
        values: 0x30
      - series: proctree_parent_zombies{job="proctree",instance="windows",name="app"}
        values: 99x30
      - series: proctree_census_source_info{job="proctree",instance="windows",source="ntquery"}
        values: 1x30
      - series: proctree_parent_oldest_zombie_timestamp_seconds{job="proctree",instance="windows-leaky",name="app"}
        values: 0x30
      - series: proctree_parent_zombies{job="proctree",instance="windows-leaky",name="app"}
        values: 100x30
      - series: proctree_census_source_info{job="proctree",instance="windows-leaky",source="ntquery"}
        values: 1x30
    alert_rule_test:
      - {alertname: ProctreeZombiesUnreaped, eval_time: 15m, exp_alerts: []}
      - alertname: ProctreeZombiesUnreaped
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: leaky, name: app}
            exp_annotations:
              summary: A parent is not reaping its children.
              description: On leaky, a parent named "app" keeps zombies that it does not reap.
              tree_url: http://leaky/tree?name=app#zombies
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreezombiesunreaped
          - exp_labels: {severity: warning, job: proctree, instance: windows-leaky, name: app}
            exp_annotations:
              summary: A parent is not reaping its children.
              description: On windows-leaky, a parent named "app" keeps zombies that it does not reap.
              tree_url: http://windows-leaky/tree?name=app#zombies
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreezombiesunreaped

  - name: children that only grow
    interval: 1m
    input_series:
      - series: proctree_parent_max_children{job="proctree",instance="leaky",name="app"}
        values: 101+1x600
      - series: proctree_parent_max_children{job="proctree",instance="leaky",name="(other)"}
        values: 101+1x600
      - series: proctree_parent_max_children{job="proctree",instance="few",name="app"}
        values: 0+0.1x600
      - series: proctree_parent_max_children{job="proctree",instance="scaled-up",name="app"}
        values: 150x60 900x540
      - series: proctree_parent_max_children{job="proctree",instance="morning-rush",name="postgres"}
        values: 101+3x240 821x360
      - series: proctree_parent_max_children{job="proctree",instance="ever-bigger-builds",name="make"}
        values: 150x29 200x29 150x29 300x29 150x29 400x29 150x29 500x29 150x29 600x29 150x29 700x29 150x29 800x29 150x29 900x29
    alert_rule_test:
      - {alertname: ProctreeChildrenGrowing, eval_time: 6h, exp_alerts: []}
      - alertname: ProctreeChildrenGrowing
        eval_time: 451m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: leaky, name: app}
            exp_annotations:
              summary: A parent has ever more children.
              description: On leaky, the children of "app" have grown for 6 hours.
              tree_url: http://leaky/tree?name=app
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreechildrengrowing

  - name: threads on Linux, processes on macOS, no limit on Windows
    interval: 1m
    input_series:
      - series: proctree_threads{job="proctree",instance="linux"}
        values: 810x10
      - series: proctree_processes{job="proctree",instance="linux",state="alive"}
        values: 10x10
      - series: proctree_pid_limit{job="proctree",instance="linux"}
        values: 1000x10
      - series: proctree_processes{job="proctree",instance="macos",state="alive"}
        values: 500x10
      - series: proctree_processes{job="proctree",instance="macos",state="zombie"}
        values: 310x10
      - series: proctree_pid_limit{job="proctree",instance="macos"}
        values: 1000x10
      - series: proctree_processes{job="proctree",instance="churn",state="alive"}
        values: 790x10
      - series: proctree_processes{job="proctree",instance="churn",state="omitted"}
        values: 50x10
      - series: proctree_pid_limit{job="proctree",instance="churn"}
        values: 1000x10
      - series: proctree_threads{job="proctree",instance="windows"}
        values: 90000x10
    alert_rule_test:
      - {alertname: ProctreePidsRunningOut, eval_time: 1m, exp_alerts: []}
      - alertname: ProctreePidsRunningOut
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: proctree, instance: linux}
            exp_annotations:
              summary: The host is running out of pids.
              description: Over 80% of the pids of linux are in use. When they run out, nothing can start.
              tree_url: http://linux/tree
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreepidsrunningout
          - exp_labels: {severity: critical, job: proctree, instance: macos}
            exp_annotations:
              summary: The host is running out of pids.
              description: Over 80% of the pids of macos are in use. When they run out, nothing can start.
              tree_url: http://macos/tree
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreepidsrunningout

  - name: a tree that stays gone
    interval: 1m
    input_series:
      - series: proctree_tree_verdict{job="proctree",instance="down",tree="web",verdict="gone"}
        values: 1x20 0
      - series: proctree_tree_verdict{job="proctree",instance="restarted",tree="web",verdict="gone"}
        values: 0 1 1 0x20
      - series: proctree_tree_verdict{job="proctree",instance="restarted",tree="cron",verdict="unverifiable"}
        values: 1x20
    alert_rule_test:
      - {alertname: ProctreeTreeGone, eval_time: 4m, exp_alerts: []}
      - alertname: ProctreeTreeGone
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: proctree, instance: down, tree: web, verdict: gone}
            exp_annotations:
              summary: A watched tree is not running.
              description: On down, no process of the tree web is alive.
              tree_url: http://down/tree?tree=web#trees
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreetreegone
      - {alertname: ProctreeTreeGone, eval_time: 21m, exp_alerts: []}

  - name: a tree that stays orphaned
    interval: 1m
    input_series:
      - series: proctree_tree_verdict{job="proctree",instance="down",tree="web",verdict="orphaned"}
        values: 1x20 0
      - series: proctree_tree_verdict{job="proctree",instance="restarted",tree="web",verdict="orphaned"}
        values: 0 1 1 0x20
      - series: proctree_tree_verdict{job="proctree",instance="restarted",tree="cron",verdict="gone"}
        values: 1x20
    alert_rule_test:
      - {alertname: ProctreeTreeOrphaned, eval_time: 4m, exp_alerts: []}
      - alertname: ProctreeTreeOrphaned
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: proctree, instance: down, tree: web, verdict: orphaned}
            exp_annotations:
              summary: A watched tree has lost its root.
              description: On down, the root of the tree web has ended and its members are still running.
              tree_url: http://down/tree?tree=web#trees
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreetreeorphaned
      - {alertname: ProctreeTreeOrphaned, eval_time: 21m, exp_alerts: []}

  - name: a tree that stays unverifiable
    interval: 1m
    input_series:
      - series: proctree_tree_verdict{job="proctree",instance="down",tree="web",verdict="unverifiable"}
        values: 1x20 0
      - series: proctree_tree_verdict{job="proctree",instance="restarted",tree="web",verdict="unverifiable"}
        values: 0 1 1 0x20
      - series: proctree_tree_verdict{job="proctree",instance="restarted",tree="cron",verdict="alive"}
        values: 1x20
    alert_rule_test:
      - {alertname: ProctreeTreeUnverifiable, eval_time: 14m, exp_alerts: []}
      - alertname: ProctreeTreeUnverifiable
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: down, tree: web, verdict: unverifiable}
            exp_annotations:
              summary: The exporter cannot tell whether a watched tree is running.
              description: On down, the tree web can be proven neither alive nor gone.
              tree_url: http://down/tree?tree=web#trees
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreetreeunverifiable
      - {alertname: ProctreeTreeUnverifiable, eval_time: 21m, exp_alerts: []}

  - name: a crash loop
    interval: 1m
    input_series:
      - series: proctree_tree_early_exits_total{job="proctree",instance="looping",tree="web",result="failed"}
        values: 0+1x30 30x30
      - series: proctree_tree_early_exits_total{job="proctree",instance="looping",tree="web",result="unknown"}
        values: 0+1x30 30x30
      - series: proctree_tree_early_exits_total{job="proctree",instance="short-jobs",tree="web",result="ok"}
        values: 0+9x60
      - series: proctree_tree_early_exits_total{job="proctree",instance="twice",tree="web",result="signaled"}
        values: 0x12 1 2x40
    alert_rule_test:
      - {alertname: ProctreeTreeDyingAtLaunch, eval_time: 5m, exp_alerts: []}
      - alertname: ProctreeTreeDyingAtLaunch
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: looping, tree: web}
            exp_annotations:
              summary: A watched tree keeps dying as it starts.
              description: On looping, the root of the tree web died at launch about 20 times in 10 minutes.
              tree_url: http://looping/tree?tree=web#trees
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreetreedyingatlaunch
      - {alertname: ProctreeTreeDyingAtLaunch, eval_time: 45m, exp_alerts: []}

  - name: censuses that keep failing
    interval: 1m
    input_series:
      - series: proctree_census_success{job="proctree",instance="failing"}
        values: 0x20 1x10
      - series: proctree_census_success{job="proctree",instance="hiccups"}
        values: 0 1x6 0 1x6 0 1x15
    alert_rule_test:
      - {alertname: ProctreeCensusFailing, eval_time: 9m, exp_alerts: []}
      - alertname: ProctreeCensusFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: failing}
            exp_annotations:
              summary: The exporter cannot list processes.
              description: On failing, only 0% of censuses succeed.
              tree_url: http://failing/tree
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreecensusfailing
      - {alertname: ProctreeCensusFailing, eval_time: 26m, exp_alerts: []}

  - name: slow censuses
    interval: 1m
    input_series:
      - series: proctree_census_duration_seconds_bucket{job="proctree",instance="slow",source="procfs",le="1"}
        values: 0x60
      - series: proctree_census_duration_seconds_bucket{job="proctree",instance="slow",source="procfs",le="2.5"}
        values: 0+20x60
      - series: proctree_census_duration_seconds_bucket{job="proctree",instance="slow",source="procfs",le="+Inf"}
        values: 0+20x60
      - series: proctree_census_duration_seconds_bucket{job="proctree",instance="seldom-slow",source="procfs",le="1"}
        values: 0+19x60
      - series: proctree_census_duration_seconds_bucket{job="proctree",instance="seldom-slow",source="procfs",le="2.5"}
        values: 0+20x60
      - series: proctree_census_duration_seconds_bucket{job="proctree",instance="seldom-slow",source="procfs",le="+Inf"}
        values: 0+20x60
    alert_rule_test:
      - {alertname: ProctreeCensusSlow, eval_time: 30m, exp_alerts: []}
      - alertname: ProctreeCensusSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: slow}
            exp_annotations:
              summary: Listing processes is slow.
              description: On slow, one census in ten takes over 2.35s.
              tree_url: http://slow/tree
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreecensusslow

  - name: hidepid blinds, a pid namespace does not
    interval: 1m
    input_series:
      - series: proctree_census_restricted{job="proctree",instance="blind",reason="hidepid"}
        values: 1x20
      - series: proctree_census_restricted{job="proctree",instance="container",reason="hidepid"}
        values: 0x20
      - series: proctree_census_restricted{job="proctree",instance="container",reason="pid_namespace"}
        values: 1x20
    alert_rule_test:
      - {alertname: ProctreeCensusBlind, eval_time: 14m, exp_alerts: []}
      - alertname: ProctreeCensusBlind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: blind, reason: hidepid}
            exp_annotations:
              summary: Processes are hidden from the exporter.
              description: On blind, /proc is mounted with hidepid, so the exporter cannot see the processes of other users.
              tree_url: http://blind/tree
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreecensusblind

  - name: processes that stay unverifiable
    interval: 1m
    input_series:
      - series: proctree_unverifiable_processes{job="proctree",instance="confined",reason="denied"}
        values: 7x40
      - series: proctree_unverifiable_processes{job="proctree",instance="busy",reason="identity_changed"}
        values: 1x9 0 2x9 0 1x20
    alert_rule_test:
      - {alertname: ProctreeProcessesUnverifiable, eval_time: 29m, exp_alerts: []}
      - alertname: ProctreeProcessesUnverifiable
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: confined, reason: denied}
            exp_annotations:
              summary: Some processes have long been unverifiable.
              description: On confined, every census for 30 minutes has had unverifiable processes (denied), 7 at present.
              tree_url: http://confined/tree
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreeprocessesunverifiable

  - name: an exporter that stays down
    interval: 1m
    input_series:
      - series: up{job="proctree",instance="down"}
        values: 0x10
      - series: up{job="proctree",instance="restarted"}
        values: 1 0 0 1x10
      - series: up{job="node",instance="down"}
        values: 0x10
    alert_rule_test:
      - {alertname: ProctreeExporterDown, eval_time: 4m, exp_alerts: []}
      - alertname: ProctreeExporterDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: down}
            exp_annotations:
              summary: The exporter cannot be scraped.
              description: Prometheus cannot scrape down, so no new process alert can fire for that host.
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreeexporterdown

  - name: a bad configuration left in place
    interval: 1m
    input_series:
      - series: proctree_exporter_config_last_reload_successful{job="proctree",instance="stale"}
        values: 0x20
      - series: proctree_exporter_config_last_reload_successful{job="proctree",instance="mended"}
        values: 0x5 1x15
    alert_rule_test:
      - {alertname: ProctreeConfigReloadFailed, eval_time: 9m, exp_alerts: []}
      - alertname: ProctreeConfigReloadFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: proctree, instance: stale}
            exp_annotations:
              summary: The exporter refused its new configuration.
              description: On stale, the last reload failed and the previous configuration is still in use.
              tree_url: http://stale/tree#trees
              runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreeconfigreloadfailed

  # Censuses fail from 21m, scrapes from 121m, and at 241m a census finds the host clean.
  - name: alerts outlast failed censuses and a dead exporter
    interval: 1m
    input_series:
      - series: proctree_orphan_group_oldest_start_time_seconds{job="proctree",instance="host",name="node",kind="abandoned"}
        values: 0x20 stale
      - series: proctree_orphan_group_trees{job="proctree",instance="host",name="node",kind="abandoned"}
        values: 25x20 stale
      - series: proctree_parent_oldest_zombie_timestamp_seconds{job="proctree",instance="host",name="app"}
        values: 0x20 stale
      - series: proctree_threads{job="proctree",instance="host"}
        values: 900x20 stale
      - series: proctree_pid_limit{job="proctree",instance="host"}
        values: 1000x20 stale
      - series: proctree_tree_verdict{job="proctree",instance="host",tree="a",verdict="gone"}
        values: 1x20 stale
      - series: proctree_tree_verdict{job="proctree",instance="host",tree="b",verdict="orphaned"}
        values: 1x20 stale
      - series: proctree_tree_verdict{job="proctree",instance="host",tree="c",verdict="unverifiable"}
        values: 1x20 stale
      - series: proctree_census_success{job="proctree",instance="host"}
        values: 1x20 0x99 stale _x119 1x10
      - series: up{job="proctree",instance="host"}
        values: 1x120 0x119 1x10
      - series: proctree_census_success{job="proctree",instance="neighbour"}
        values: 1x250
      - series: up{job="proctree",instance="neighbour"}
        values: 1x250
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing", alertname!~"Proctree(CensusFailing|ExporterDown)"})
        eval_time: 20m
        exp_samples: [{labels: "{}", value: 7}]
      - expr: count(ALERTS{alertstate="firing", alertname!~"Proctree(CensusFailing|ExporterDown)"})
        eval_time: 120m
        exp_samples: [{labels: "{}", value: 7}]
      - expr: count(ALERTS{alertstate="firing", alertname!~"Proctree(CensusFailing|ExporterDown)"})
        eval_time: 240m
        exp_samples: [{labels: "{}", value: 7}]
      - expr: count(ALERTS{alertstate="firing", alertname!~"Proctree(CensusFailing|ExporterDown)"})
        eval_time: 241m
        exp_samples: []

  # The target is removed at 31m, while it is down.
  - name: alerts end with their target
    interval: 1m
    input_series:
      - series: proctree_orphan_group_oldest_start_time_seconds{job="proctree",instance="host",name="node",kind="abandoned"}
        values: 0x20 stale
      - series: proctree_orphan_group_trees{job="proctree",instance="host",name="node",kind="abandoned"}
        values: 25x20 stale
      - series: proctree_parent_oldest_zombie_timestamp_seconds{job="proctree",instance="host",name="app"}
        values: 0x20 stale
      - series: proctree_threads{job="proctree",instance="host"}
        values: 900x20 stale
      - series: proctree_pid_limit{job="proctree",instance="host"}
        values: 1000x20 stale
      - series: proctree_tree_verdict{job="proctree",instance="host",tree="a",verdict="gone"}
        values: 1x20 stale
      - series: proctree_tree_verdict{job="proctree",instance="host",tree="b",verdict="orphaned"}
        values: 1x20 stale
      - series: proctree_tree_verdict{job="proctree",instance="host",tree="c",verdict="unverifiable"}
        values: 1x20 stale
      - series: up{job="proctree",instance="host"}
        values: 1x20 0x9 stale
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing", alertname!~"Proctree(CensusFailing|ExporterDown)"})
        eval_time: 30m
        exp_samples: [{labels: "{}", value: 7}]
      - expr: count(ALERTS{alertstate="firing", alertname!~"Proctree(CensusFailing|ExporterDown)"})
        eval_time: 31m
        exp_samples: []

  # The host is last seen at 1m.
  - name: a pending alert does not fire unseen
    interval: 1m
    input_series:
      - series: proctree_orphan_group_oldest_start_time_seconds{job="proctree",instance="host",name="node",kind="abandoned"}
        values: 0x1 stale
      - series: proctree_orphan_group_trees{job="proctree",instance="host",name="node",kind="abandoned"}
        values: 25x1 stale
      - series: proctree_parent_oldest_zombie_timestamp_seconds{job="proctree",instance="host",name="app"}
        values: 0x1 stale
      - series: proctree_threads{job="proctree",instance="host"}
        values: 900x1 stale
      - series: proctree_pid_limit{job="proctree",instance="host"}
        values: 1000x1 stale
      - series: proctree_tree_verdict{job="proctree",instance="host",tree="a",verdict="gone"}
        values: 1x1 stale
      - series: proctree_tree_verdict{job="proctree",instance="host",tree="b",verdict="orphaned"}
        values: 1x1 stale
      - series: proctree_tree_verdict{job="proctree",instance="host",tree="c",verdict="unverifiable"}
        values: 1x1 stale
      - series: up{job="proctree",instance="host"}
        values: 1 1 0x60
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing", alertname!~"Proctree(CensusFailing|ExporterDown)"})
        eval_time: 60m
        exp_samples: []
