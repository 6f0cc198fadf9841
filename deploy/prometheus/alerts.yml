# Alerts for proctree_exporter. docs/alerts.md is their runbook.
#
# A host that cannot be seen has no process gauges, which would resolve its alerts. So a rule that
# reads ALERTS keeps its own alert firing until a census succeeds or the target is removed. If you
# rename such a rule, rename it inside its expression too.
groups:
  - name: proctree-processes
    rules:
      # The age keeps a succession of short-lived orphans from passing for one that stays.
      - alert: ProctreeAbandonedTrees
        expr: |
          time() - proctree_orphan_group_oldest_start_time_seconds{kind="abandoned"} > 2 * 60
          or (
            max without (alertname, alertstate, severity) (ALERTS{alertname="ProctreeAbandonedTrees", alertstate="firing"})
            and on (job, instance) (up unless on (job, instance) proctree_census_success == 1)
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Processes are still running after their parent ended.
          description: On {{ $labels.instance }}, processes named {{ $labels.name | printf "%q" }} lost their parent and did not mean to outlive it.
          tree_url: http://{{ $labels.instance }}/tree?name={{ $labels.name | urlquery }}#orphans
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreeabandonedtrees

      - alert: ProctreeOrphansPilingUp
        expr: |
          sum without (kind) (proctree_orphan_group_trees{name!="(other)"}) >= 20
          or (
            max without (alertname, alertstate, severity) (ALERTS{alertname="ProctreeOrphansPilingUp", alertstate="firing"})
            and on (job, instance) (up unless on (job, instance) proctree_census_success == 1)
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Orphans of one name are piling up.
          description: On {{ $labels.instance }}, 20 or more orphaned trees are named {{ $labels.name | printf "%q" }}.
          tree_url: http://{{ $labels.instance }}/tree?name={{ $labels.name | urlquery }}#orphans
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreeorphanspilingup

      # On Windows it is routine to hold a few exited processes open.
      - alert: ProctreeZombiesUnreaped
        expr: |
          time() - proctree_parent_oldest_zombie_timestamp_seconds > 10 * 60
          unless (proctree_parent_zombies < 100 and on (job, instance) proctree_census_source_info{source="ntquery"} == 1)
          or (
            max without (alertname, alertstate, severity) (ALERTS{alertname="ProctreeZombiesUnreaped", alertstate="firing"})
            and on (job, instance) (up unless on (job, instance) proctree_census_success == 1)
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A parent is not reaping its children.
          description: On {{ $labels.instance }}, a parent named {{ $labels.name | printf "%q" }} keeps zombies that it does not reap.
          tree_url: http://{{ $labels.instance }}/tree?name={{ $labels.name | urlquery }}#zombies
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreezombiesunreaped

      # Load comes and goes; a leak raises the floor.
      - alert: ProctreeChildrenGrowing
        expr: |
          min_over_time(proctree_parent_max_children{name!="(other)"}[1h]) > 100
          and min_over_time(proctree_parent_max_children[1h]) > min_over_time(proctree_parent_max_children[1h] offset 1h)
        for: 6h
        labels:
          severity: warning
        annotations:
          summary: A parent has ever more children.
          description: On {{ $labels.instance }}, the children of {{ $labels.name | printf "%q" }} have grown for 6 hours.
          tree_url: http://{{ $labels.instance }}/tree?name={{ $labels.name | urlquery }}
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreechildrengrowing

      # On Linux each thread takes a pid. macOS limits processes, and has no thread count.
      - alert: ProctreePidsRunningOut
        expr: |
          (proctree_threads or sum without (state) (proctree_processes{state!="omitted"})) / proctree_pid_limit > 0.8
          or (
            max without (alertname, alertstate, severity) (ALERTS{alertname="ProctreePidsRunningOut", alertstate="firing"})
            and on (job, instance) (up unless on (job, instance) proctree_census_success == 1)
          )
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The host is running out of pids.
          description: Over 80% of the pids of {{ $labels.instance }} are in use. When they run out, nothing can start.
          tree_url: http://{{ $labels.instance }}/tree
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreepidsrunningout

  - name: proctree-watched-trees
    rules:
      - alert: ProctreeTreeGone
        expr: |
          proctree_tree_verdict{verdict="gone"} == 1
          or (
            max without (alertname, alertstate, severity) (ALERTS{alertname="ProctreeTreeGone", alertstate="firing"})
            and on (job, instance) (up unless on (job, instance) proctree_census_success == 1)
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A watched tree is not running.
          description: On {{ $labels.instance }}, no process of the tree {{ $labels.tree }} is alive.
          tree_url: http://{{ $labels.instance }}/tree?tree={{ $labels.tree | urlquery }}#trees
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreetreegone

      - alert: ProctreeTreeOrphaned
        expr: |
          proctree_tree_verdict{verdict="orphaned"} == 1
          or (
            max without (alertname, alertstate, severity) (ALERTS{alertname="ProctreeTreeOrphaned", alertstate="firing"})
            and on (job, instance) (up unless on (job, instance) proctree_census_success == 1)
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A watched tree has lost its root.
          description: On {{ $labels.instance }}, the root of the tree {{ $labels.tree }} has ended and its members are still running.
          tree_url: http://{{ $labels.instance }}/tree?tree={{ $labels.tree | urlquery }}#trees
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreetreeorphaned

      - alert: ProctreeTreeUnverifiable
        expr: |
          proctree_tree_verdict{verdict="unverifiable"} == 1
          or (
            max without (alertname, alertstate, severity) (ALERTS{alertname="ProctreeTreeUnverifiable", alertstate="firing"})
            and on (job, instance) (up unless on (job, instance) proctree_census_success == 1)
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot tell whether a watched tree is running.
          description: On {{ $labels.instance }}, the tree {{ $labels.tree }} can be proven neither alive nor gone.
          tree_url: http://{{ $labels.instance }}/tree?tree={{ $labels.tree | urlquery }}#trees
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreetreeunverifiable

      - alert: ProctreeTreeDyingAtLaunch
        expr: sum without (result) (increase(proctree_tree_early_exits_total{result!="ok"}[10m])) >= 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A watched tree keeps dying as it starts.
          description: On {{ $labels.instance }}, the root of the tree {{ $labels.tree }} died at launch about {{ $value | printf "%.0f" }} times in 10 minutes.
          tree_url: http://{{ $labels.instance }}/tree?tree={{ $labels.tree | urlquery }}#trees
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreetreedyingatlaunch

  - name: proctree-exporter
    rules:
      - alert: ProctreeCensusFailing
        expr: avg_over_time(proctree_census_success[5m]) < 0.7
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot list processes.
          description: On {{ $labels.instance }}, only {{ $value | humanizePercentage }} of censuses succeed.
          tree_url: http://{{ $labels.instance }}/tree
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreecensusfailing

      - alert: ProctreeCensusSlow
        expr: histogram_quantile(0.9, sum without (source) (rate(proctree_census_duration_seconds_bucket[10m]))) > 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Listing processes is slow.
          description: On {{ $labels.instance }}, one census in ten takes over {{ $value | humanizeDuration }}.
          tree_url: http://{{ $labels.instance }}/tree
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreecensusslow

      # A pid namespace narrows the scope and hides nothing within it, so it raises no alert.
      - alert: ProctreeCensusBlind
        expr: proctree_census_restricted{reason="hidepid"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Processes are hidden from the exporter.
          description: On {{ $labels.instance }}, /proc is mounted with hidepid, so the exporter cannot see the processes of other users.
          tree_url: http://{{ $labels.instance }}/tree
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreecensusblind

      - alert: ProctreeProcessesUnverifiable
        expr: proctree_unverifiable_processes > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Some processes have long been unverifiable.
          description: On {{ $labels.instance }}, every census for 30 minutes has had unverifiable processes ({{ $labels.reason }}), {{ $value }} at present.
          tree_url: http://{{ $labels.instance }}/tree
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreeprocessesunverifiable

      - alert: ProctreeExporterDown
        expr: up{job=~".*proctree.*"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot be scraped.
          description: Prometheus cannot scrape {{ $labels.instance }}, so no new process alert can fire for that host.
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreeexporterdown

      - alert: ProctreeConfigReloadFailed
        expr: proctree_exporter_config_last_reload_successful == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The exporter refused its new configuration.
          description: On {{ $labels.instance }}, the last reload failed and the previous configuration is still in use.
          tree_url: http://{{ $labels.instance }}/tree#trees
          runbook_url: https://github.com/proctreeexporter/proctree_exporter/blob/main/docs/alerts.md#proctreeconfigreloadfailed
