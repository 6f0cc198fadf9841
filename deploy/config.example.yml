# An example for --config.file. The exporter needs no config to find zombies and orphans; this file
# adds watched trees, and orphans to ignore. docs/configuration.md describes each key.
#
#   proctree_exporter check-config --config.file=config.yml

trees:
  # A root by selector. Every key must match: any one entry of comm, exe or user, and all the
  # patterns of cmdline. Its descendants are members, even after they detach.
  - name: agent
    root:
      comm: [node]
      cmdline: ['agent\.js']
    # A root that ends sooner than this is an early exit, not a start.
    confirm: 900ms

  # A root by pid file.
  - name: web
    pidfile: /run/nginx.pid

  # Linux: the root says who must be alive, and the cgroup, with its sub-groups, says who belongs.
  - name: runner
    root: {comm: [Runner.Listener]}
    cgroup: /system.slice/runner.service

  # Windows: the members of a named job object. A service sees only Global\ names.
  - name: pane
    job: Global\pane-1

orphans:
  # The built-in list: terminal multiplexers, key agents, container shims, the Windows boot chain.
  default_ignores: true
  # Selectors for your own programs that outlive their parent on purpose.
  ignore:
    - comm: [my-daemon]
    - exe: [/opt/backup/bin/agent]
      user: [root]
