# yaml-language-server: $schema=config.schema.json
# An example for --config.file. The exporter needs no config to find zombies and orphans; this file
# adds watched trees, orphans to ignore, and groups. docs/configuration.md describes each key.
#
#   proctree_exporter check-config --config.file=config.yml

trees:
  # A root by selector. Every key must match: any one entry of comm, program, owner, exe, user or parent,
  # and all the patterns of cmdline or cgroup. Its descendants are members, even after they detach.
  - name: agent
    root:
      comm: [node]
      cmdline: ['agent\.js']
    # A root that ends sooner than this is an early exit, not a start.
    confirm: 900ms

  # A root by pid file.
  - name: web
    pidfile: /run/nginx.pid
    # With true, the tree counts on a host only once it has been seen there.
    optional: false

  # Linux: the root says who must be alive, and the cgroup, with its sub-groups, says who belongs.
  - name: runner
    root: {comm: [Runner.Listener]}
    cgroup: /system.slice/runner.service

  # Windows: the members of a named job object. A service sees only Global\ names.
  - name: pane
    job: Global\pane-1

orphans:
  # The built-in catalogue of infrastructure, daemons and workers.
  default_ignores: true
  # Your own programs that outlive their parent on purpose, and are never reported.
  ignore:
    - comm: [my-daemon]
    - exe: [/opt/backup/bin/agent]
      user: [root]
  # Reported, but never abandoned. They raise an alert only if they pile up.
  daemons:
    - parent: [my-launcher]
  # Abandoned whenever they lose their parent.
  workers:
    - comm: [ffmpeg]
      cgroup: ['^/system\.slice/transcoder\.service']

# Groups, as in process-exporter: the first item that matches names the group. See docs/groups.md.
process_names:
  - {exe: [python3], cmdline: ['celery inspect'], ignore: true} # in no group
  - name: "celery:{{.Matches.Queue}}"
    exe: [python3]
    cmdline: ['celery', '-Q (?P<Queue>\S+)']
  - comm: [nginx, postgres]
