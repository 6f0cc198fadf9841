package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const (
	portTitle     = "Who holds a port"
	portProcesses = 10_000
	// portTurns is how many times each command runs in a round.
	portTurns = 2
)

// portCommand is one way to find who holds a port.
type portCommand struct {
	name string
	args []string
	// limit is the most that our wall time may be, as a multiple of this command's.
	limit     float64
	wall, cpu []time.Duration
}

// printPortSearch compares census --port with its peers, and reports whether every target was met.
func printPortSearch(picked picker) (met bool, err error) {
	if !picked(portTitle, false) {
		return true, nil
	}
	log.Println("measuring", portTitle)
	defer strike()
	port, holder, err := stagePort()
	if err != nil {
		return false, err
	}
	commands := slices.DeleteFunc([]*portCommand{
		{name: "**`census --port N`**", args: []string{*exporter, "census", "--port=" + port}},
		{name: "`ss -ltnp`", args: []string{"ss", "-ltnp"}, limit: 1.25},
		{name: "`lsof -nP -i :N`", args: []string{"lsof", "-nP", "-i", ":" + port}, limit: 1},
		{name: "`fuser N/tcp`", args: []string{"fuser", port + "/tcp"}, limit: 1},
	}, func(c *portCommand) bool {
		_, err := exec.LookPath(c.args[0])
		if err != nil && c.limit != 0 {
			log.Println("left out:", err)
		}
		return err != nil && c.limit != 0
	})
	for turn := -1; turn < *rounds*portTurns; turn++ { // the first only warms up
		for _, c := range commands {
			if err := c.run(holder, turn >= 0); err != nil {
				return false, fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}

	met = true
	fmt.Printf("\n| %s | Wall time | CPU time | Ours ÷ theirs | At most | |\n|---|--:|--:|--:|--:|---|\n", portTitle)
	for _, c := range commands {
		fmt.Printf("| %s | %.0f ms | %.0f ms |", c.name, medianMS(c.wall), medianMS(c.cpu))
		switch ratio := medianMS(commands[0].wall) / medianMS(c.wall); {
		case c.limit == 0:
			fmt.Println(" | | |")
		case ratio > c.limit:
			met = false
			fmt.Printf(" %.2f | %.3g | MISSED |\n", ratio, c.limit)
		default:
			fmt.Printf(" %.2f | %.3g | met |\n", ratio, c.limit)
		}
	}
	return met, nil
}

// stagePort starts idle processes that have three descriptors each. The one in the middle also has a listening socket.
func stagePort() (port string, holder int, err error) {
	program, err := exec.LookPath("sleep")
	if err != nil {
		return "", 0, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", 0, err
	}
	defer listener.Close()
	socket, socketErr := listener.File()
	null, err := os.Open(os.DevNull)
	if err := errors.Join(socketErr, err); err != nil {
		return "", 0, err
	}
	defer socket.Close()
	defer null.Close()
	for i := range portProcesses {
		files := []uintptr{null.Fd(), null.Fd(), null.Fd()}
		if i == portProcesses/2 {
			files = append(files, socket.Fd())
		}
		pid, err := syscall.ForkExec(program, []string{program, "3600"}, &syscall.ProcAttr{Files: files})
		if err != nil {
			return "", 0, err
		}
		if i == portProcesses/2 {
			holder = pid
		}
	}
	time.Sleep(2 * time.Second) // until all are idle
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), holder, nil
}

// run requires the command to name the holder.
func (c *portCommand) run(holder int, counts bool) error {
	cmd, began := exec.Command(c.args[0], c.args[1:]...), time.Now()
	out, err := cmd.Output()
	wall := time.Since(began)
	if err != nil {
		return err
	}
	if !regexp.MustCompile(fmt.Sprintf(`\b%d\b`, holder)).Match(out) {
		return fmt.Errorf("it did not find pid %d", holder)
	}
	if counts {
		c.wall, c.cpu = append(c.wall, wall), append(c.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	}
	return nil
}

func medianMS(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}
