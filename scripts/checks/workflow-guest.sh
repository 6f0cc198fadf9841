# shellcheck shell=bash
# Runs tests in a container like that of the Linux job on GitHub. scripts/test-systemd runs this in its VM.
set -euo pipefail
# shellcheck source=/dev/null
. /in/lib.sh

# The emulator is too slow for all tests. These depend on the kernel, the namespaces, the cgroups or the file systems.
declare -A tests=(
  [snapshot]='SourcesAgree|UserNamespace|TestPorts|TestChannels|TestLocks|TestWorking|ReplacedExecutable|OfRealProcesses|ProcessIsAlive'
  [bpf]='Describe'
  [cgroup]='.'
  [e2e]='OwnOwners|StormOfForks|PausedContainer|TreeByCgroup|FromAContainer|APidfdGives|ProbeVerdicts|CensusListsAProcess|SearchFindsA|SearchForAPath|SearchSees|DeadMount|IOOfAReaped|OwnSurvivors|StopEndsOneTree|WorkersOfAKilled'
)

# The image is Debian 12, as the guest is. So it is made of the guest's programs, and there is nothing to pull.
mkdir -p /run/image/{usr,etc,tmp,var/tmp}
chmod 1777 /run/image/{tmp,var/tmp}
cp -a /bin /lib /lib64 /run/image
cp -a /etc/{passwd,group,alternatives} /run/image/etc
tar -cC /run/image . | docker import -c 'ENV PATH=/usr/sbin:/usr/bin' - localhost/job:1
chmod -R a+rX /in

# start OPTION... starts a container as the runner does, which then runs each step with docker exec.
start() {
  docker run -d "$@" -v /usr:/usr:ro -v /in:/in:ro -w /in -e PROCTREE_NO_SKIP=1 -e PROCTREE_EXPORTER=/in/proctree_exporter \
    --entrypoint tail localhost/job:1 -f /dev/null
}

echo "-- a container that is only privileged lacks what some tests need, and they fail"
container=$(start --privileged --init)
if docker exec "$container" ./e2e.test -test.run='OwnOwners|FromAContainer|APidfdGives' >refusals; then fail "they passed"; fi
for need in "the host's pid namespace" 'the pids controller' 'Linux 6.15'; do
  grep "may not skip: needs $need" refusals || fail "$(<refusals)"
done

echo "-- the workflow's container"
read -ra options < <(sed -n 's/^ *options: //p' ci.yml)
container=$(start "${options[@]}")
failed=()
for package in "${!tests[@]}"; do
  docker exec "$container" ./in-container "./$package.test" -test.v -test.parallel=1 -test.run="${tests[$package]}" | tee printed || failed+=("$package")
  grep -q '^--- PASS' printed || fail "no test of $package has run"
done
((${#failed[@]} == 0)) || fail "these packages failed: ${failed[*]}"
echo "-- all passed"
