//go:build linux && systemdvm

package lineage_test

// situation is a shell script for the guest, and the orphans that it must leave, as "name kind
// processes". A kind written as "abandoned/unverifiable" is the latter to an unprivileged exporter.
type situation struct {
	name, script string
	want         []string
}

// Each job-* is sleep under another name. fresh ends those of the situations before.
const prelude = `
job() { for name; do ln -sf /bin/sleep /usr/local/bin/job-$name; done; }
await() { for name; do until pgrep -x job-$name >/dev/null; do sleep 0.2; done; done; }
fresh() { systemctl stop 'job-*'; systemctl reset-failed; pkill -f '^job-' || true; }
dev() { ssh dev@localhost "$@"; }
stay() { systemd-run -q ssh dev@localhost "$@"; }
service() { name=$1; shift; systemd-run -q -u job-$name "$@"; }
`

var situations = []situation{
	{"an untouched server", ``, nil},
	{"nohup from a login", `job nohup; dev 'nohup job-nohup 900 >/dev/null 2>&1 &'`, []string{"job-nohup detached/unverifiable 1"}},
	{"setsid -f from a login", `fresh; job setsid; dev 'setsid -f job-setsid 900 >/dev/null 2>&1'`, []string{"job-setsid detached/unverifiable 1"}},
	{"a pipeline left by a login", `fresh; job writer reader; dev '(job-writer 900 | job-reader 900) >/dev/null 2>&1 & sleep 0.5; kill $!'`,
		[]string{"job-reader detached/unverifiable 1", "job-writer abandoned/unverifiable 1"}},

	{"a browser under its launcher", `fresh; job launcher browser
		stay 'setsid job-browser 900 >/dev/null 2>&1 & exec job-launcher 900'
		await launcher browser; sleep 3`, nil},
	{"the launcher is killed", `pkill -x job-launcher`, []string{"job-browser abandoned 1"}},

	{"a job left by cron", `fresh; job cron
		echo '* * * * * dev PATH=/usr/local/bin job-cron 900 >/dev/null 2>&1 &' >/etc/cron.d/job; await cron; rm /etc/cron.d/job`,
		[]string{"job-cron detached/unverifiable 1"}},
	{"a runner's early helper and late leaks", `fresh; job runner helper late escaped
		service runner sh -c '(setsid job-helper 900 &); sleep 12; (job-late 900 &); (setsid job-escaped 900 &); exec job-runner 900'
		await runner`, []string{"job-escaped abandoned/unverifiable 1", "job-late abandoned/unverifiable 1"}},
	{"a leak under systemd --user", `fresh; job user userleak; loginctl enable-linger dev
		dev "systemd-run -q --user sh -c 'sleep 12; (setsid job-userleak 900 &); exec job-user 900'"; await user`,
		[]string{"job-userleak abandoned/unverifiable 1"}},
	{"a leak in a transient scope", `fresh; job scope scopeleak
		systemd-run -q --scope sh -c 'sleep 12; (setsid job-scopeleak 900 &); exec job-scope 900' >/dev/null 2>&1 &
		await scope`, []string{"job-scopeleak detached/unverifiable 1"}},

	{"a KillMode=process unit", `fresh; job main left leader
		service main -p KillMode=process sh -c '[ -e /run/ran ] || { touch /run/ran; job-left 900 & setsid job-leader 900 & }; exec job-main 900'
		await main left leader; sleep 3`, nil},
	{"its restart", `systemctl restart job-main; await main`, []string{"job-leader abandoned 1", "job-left abandoned 1"}},

	{"Type=forking and RemainAfterExit units", `fresh; job forked side first second
		echo 'setsid -f job-side 900; setsid sh -c "job-forked 900 & echo \$! >/run/forked.pid"' >/run/forked.sh
		service forked -p Type=forking -p PIDFile=/run/forked.pid sh /run/forked.sh
		service remain -p Type=oneshot -p RemainAfterExit=yes sh -c 'setsid -f job-first 900; sleep 12; job-second 900 &'
		await forked side first second`, nil},
	{"nginx in a live upgrade", `fresh; kill -USR2 $(cat /run/nginx.pid); until [ -s /run/nginx.pid.oldbin ] && [ -s /run/nginx.pid ]; do sleep 0.2; done; sleep 3`, nil},
	{"nginx after it", `old=$(cat /run/nginx.pid.oldbin); kill -QUIT $old; while [ -e /proc/$old ]; do sleep 0.2; done; systemctl -q is-active nginx`, nil},
	{"reloads", `systemctl reload haproxy nginx postfix postgresql; supervisorctl reload; systemctl daemon-reexec; sleep 5`, nil},
	{"restarts", `systemctl restart haproxy postfix postgresql cron; sleep 5`, nil},

	{"tmux, screen and key agents", `job pane window
		dev 'exec >/dev/null 2>&1; tmux new -d job-pane 900; screen -dm job-window 900; ssh-agent; gpg-agent --homedir $(mktemp -d) --daemon'; await pane window`, nil},
	{"a leak out of tmux", `job leak; dev 'tmux new -d "(setsid job-leak 900 &); exec job-pane 900"'; await leak`, []string{"job-leak abandoned/unverifiable 1"}},
	{"a console login", `fresh; service getty -p TTYPath=/dev/tty3 -p StandardInput=tty /sbin/agetty --autologin dev - linux
		until pgrep -t tty3 -x bash >/dev/null; do sleep 0.2; done`, nil},
	{"a shared ssh connection, and a restart of sshd under it", `job login
		ssh -o ControlMaster=auto -o ControlPath=/run/mux -o ControlPersist=600 dev@localhost true >/dev/null 2>&1
		stay job-login 900
		await login; systemctl restart ssh`, nil},
	{"a container's init, whose runtime is killed", `fresh; job init child
		unshare --pid --fork sh -c 'job-child 900 & exec job-init 900' >/dev/null 2>&1 &
		await init child; kill -9 $!`, nil},
}
