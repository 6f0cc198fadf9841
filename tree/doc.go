// Package tree starts a command so that every process that it starts can be listed and ended, even a process that calls
// setsid, forks twice or clears its environment. It needs no privilege. Trees that run side by side never see each other's
// members, and the caller's other children and its signal handling stay as they are.
//
// # Linux
//
// A guardian starts the command, and adopts each member whose parent ends. So no member can be missed. The guardian is a
// second instance of the calling program, named tree-guardian. This package takes that instance over while the
// program is initialized, so main never runs in it. The init functions of packages that do not import this package may
// run in it: on Linux only after the caller has died, and with no streams.
//
// # Windows
//
// The command joins a job object before it runs. So no member can be missed, and a member that asks to break away from
// the job cannot start.
//
// # macOS
//
// There is a guardian, but macOS does not let it adopt orphans, so a tree is not exact. The members are followed with a
// census every 250 ms, by their process groups, and by a variable in their environment. An orphan that no census saw under
// its parent is found by that variable, but Apple's own programs hide their environment. Such an orphan is found only if it
// stays in a process group that is the command's alone. So set Setpgid in cmd.SysProcAttr, unless the command reads the
// terminal. In a shared group the orphan is not ended, and the error is [ErrIncomplete]. [Tree.Exact] returns false on macOS.
//
// On every system, what a service starts on the command's behalf is not a member. A container of "docker run" is an example.
package tree
