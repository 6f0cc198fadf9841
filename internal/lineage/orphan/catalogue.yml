# The programs that the general rules cannot judge. Each entry is a selector, as in the config, with the
# reason why it is here. The first class that picks a process decides. An entry applies on every system that
# has the program. Give each a comm, so that no other process has its details read.

# Never an orphan. What leaks out of these is judged alone.
infrastructure:
  - reason: A shared ssh connection stays for the next client.
    comm: [ssh]
    cmdline: ['^ssh: .* \[mux\]']
  - reason: This holds a login open. It moves into the login's scope, and outlives a restart of sshd.
    comm: [sshd, sshd-session]
    cmdline: ['^sshd(-session)?: ']
  - reason: This holds a console login open, from inside the login's scope.
    comm: [login]
    cmdline: ['^\S*login\b']
  - reason: The crash reporter of Chromium and Electron forks twice, keeps their output, and ends with them.
    comm: [chrome_crashpad_handler, crashpad_handler]
  - reason: A shim looks after one container, and outlives the engine that started it.
    comm: [containerd-shim, containerd-shim-runc-v2, docker-containerd-shim, conmon, conmonrs]
  - reason: These give a rootless container its network, ports, names or files.
    comm: [slirp4netns, pasta, pasta.avx2, rootlessport, aardvark-dns, fuse-overlayfs]
  - reason: Podman's pause process keeps a user namespace alive.
    comm: [catatonit]
    cmdline: [' -P$']
  - reason: LXC's monitor looks after one container.
    comm: [lxc-start, lxd, incusd]
    cmdline: ['^\[lxc monitor\]']
  - reason: SLURM runs one for each job step, and detaches it from slurmd.
    comm: [slurmstepd]
  - reason: WSL leaves one behind to keep the background processes of a closed terminal alive.
    comm: [wslhost.exe]
  - reason: Powerlevel10k starts one for each shell, through a subshell that exits.
    comm: [gitstatusd, gitstatusd-linux-x86_64, gitstatusd-linux-aarch64, gitstatusd-darwin-arm64, gitstatusd-darwin-x86_64]
  - reason: OneDrive runs in each session, and restarts itself when it updates.
    comm: [OneDrive.exe]
  - reason: Each step of the Windows boot and logon chain outlives the one before it.
    comm: [smss.exe, csrss.exe, wininit.exe, winlogon.exe, services.exe, userinit.exe, explorer.exe]
    exe:
      - '%SystemRoot%\System32\smss.exe'
      - '%SystemRoot%\System32\csrss.exe'
      - '%SystemRoot%\System32\wininit.exe'
      - '%SystemRoot%\System32\winlogon.exe'
      - '%SystemRoot%\System32\services.exe'
      - '%SystemRoot%\System32\userinit.exe'
      - '%SystemRoot%\System32\explorer.exe'
      - '%SystemRoot%\explorer.exe'

# The same, but the run command counts these as leaks.
multiplexers:
  - reason: The server of a terminal multiplexer outlives its clients by design.
    comm: ["tmux: server", mosh-server, dtach, abduco]
  - reason: On macOS the tmux server cannot rename itself.
    comm: [tmux]
  - reason: The server of screen. Its clients have the same name.
    comm: [screen, SCREEN]
    cmdline: ['^SCREEN\b']
  - reason: The server of zellij. Its clients have the same name.
    comm: [zellij]
    cmdline: [' --server\b']

# Daemons that are not reported until one user has 20 of them, or their sockets are deleted.
agents:
  - reason: A key agent stays for later logins.
    comm: [ssh-agent, gpg-agent, dirmngr, keyboxd, gnome-keyring-daemon]

# Abandoned only if they listen on Unix sockets alone, and all of those are deleted.
daemons:
  - reason: Gradle's and Kotlin's daemons stay for the next build, even after a cancelled one.
    comm: [java]
    cmdline: ['\b(GradleDaemon|KotlinCompileDaemon)\b']
  - reason: Bazel's server stays for the next build.
    comm: [java]
    cmdline: ['^bazel\(']
  - reason: MSBuild's nodes stay for the next build.
    comm: [MSBuild, dotnet]
    cmdline: ['(?i)[/-]nodeReuse:true']
  - reason: The C# compiler server stays for the next build.
    comm: [VBCSCompiler, dotnet]
    cmdline: ['VBCSCompiler']
  - reason: pm2's daemon outlives the command that first needed it. Its name holds its version.
    comm: [PM2]
  - reason: adb's server outlives the command that first needed it.
    comm: [adb]
    cmdline: ['fork-server']
  - reason: sccache's server outlives the compiler call that first needed it.
    comm: [sccache]
  - reason: git packs a repository, and watches its files, in the background. To end it may leave a lock file.
    comm: [git]
    cmdline: ['git(\.exe)?"? (gc|maintenance run) .*--(auto|detach)\b|git(\.exe)?"? fsmonitor--daemon run']

# Abandoned when they are orphaned, unless nohup or an interactive shell let them stay.
workers:
  - reason: A headless browser has no user but the program that drives it.
    comm: [chrome, chromium, chromium-browser, msedge, firefox, firefox-bin, firefox-esr, Google Chrome, Chromium]
    cmdline: [' --?headless\b']
  - reason: These browsers are always headless.
    comm: [headless_shell, chrome-headless-shell, phantomjs]
  - reason: A browser driver serves the test run that started it.
    comm: [chromedriver, geckodriver, msedgedriver]
  - reason: A language server on stdio serves only the editor that started it.
    comm: [clangd, rust-analyzer, lua-language-server]
  - reason: gopls serves only the editor that started it, unless it listens.
    comm: [gopls]
    cmdline: ['gopls(\.exe)?( serve| -mode=stdio)?$']
  - reason: A language server or an MCP server on stdio serves only the program that started it.
    comm: [node, bun, deno, python, python3]
    cmdline: ['\s(--stdio|--transport[ =]stdio|--node-ipc)\b|tsserver\.js|@modelcontextprotocol/server-|\bmcp-server-[\w-]+( [^-]\S*)*$']
