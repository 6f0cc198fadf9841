package snapshot_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func ExampleReader_Census() {
	reader, err := snapshot.Open(snapshot.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()

	census, err := reader.Census(context.Background())
	if err != nil {
		log.Print(err)
		return
	}
	if i, listed := census.Index(os.Getpid()); listed {
		me := census.Processes[i]
		fmt.Println(me.State, me.PPID == os.Getppid())
	}
	// Output: alive true
}

// To watch a process, keep its identity and not its pid, which another process may get.
func ExampleReader_Probe() {
	reader, err := snapshot.Open(snapshot.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()
	ctx, pid := context.Background(), os.Getpid()

	first, _ := reader.Probe(ctx, pid, snapshot.Identity{})
	again, _ := reader.Probe(ctx, pid, first.Identity)
	fmt.Println(again.Verdict)

	predecessor := snapshot.Identity{PID: pid, Start: first.Identity.Start - 1}
	reused, _ := reader.Probe(ctx, pid, predecessor)
	fmt.Println(reused.Verdict, reused.Reason)

	_, err = reader.Probe(ctx, 0, snapshot.Identity{})
	fmt.Println(err)
	// Output:
	// alive
	// gone identity_changed
	// a pid must be between 1 and 2147483647
}
