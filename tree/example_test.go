//go:build linux

package tree_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
	"github.com/proctreeexporter/proctree_exporter/tree"
)

// Run a command, and end what it leaves behind.
func Example() {
	ctx := context.Background()
	cmd := exec.CommandContext(ctx, "sh", "-c", "sleep 900 & echo done")
	cmd.Stdout = os.Stdout
	t, err := tree.Start(cmd, tree.Options{EndWithCaller: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("error:", t.Wait())

	left, err := t.Stop(ctx)
	fmt.Println(len(left), "left behind; error:", err)
	// Output:
	// done
	// error: <nil>
	// 1 left behind; error: <nil>
}

// Learn at once that a server has failed to start.
func ExampleTree_Confirm() {
	ctx := context.Background()
	server, err := tree.Start(exec.Command("sh", "-c", "exit 98"), tree.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Stop(ctx) //nolint:errcheck // an example
	fmt.Println(server.Confirm(ctx, time.Minute))
	// Output: exit status 98
}

// End a process that was not started as a tree.
func ExampleStop() {
	ctx := context.Background()
	cmd := exec.Command("sleep", "900")
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	reader, err := snapshot.Open(snapshot.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()
	found, _ := reader.Probe(ctx, cmd.Process.Pid, snapshot.Identity{})

	members, err := tree.Stop(ctx, found.Identity, tree.Options{})
	fmt.Println(members[0].Ended, err, cmd.Wait())
	// Output: true <nil> signal: terminated
}
