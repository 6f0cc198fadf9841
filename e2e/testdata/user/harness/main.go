// Command harness runs one tool call for an agent. It prints what the agent would be told.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/proctreeexporter/proctree_exporter/tree"
)

func main() {
	limit := flag.Duration("limit", time.Hour, "how long the call may take")
	grace := flag.Duration("grace", time.Second, "how long its processes get to exit")
	flag.Parse()
	ctx, cancel := context.WithTimeout(context.Background(), *limit)
	defer cancel()

	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, flag.Arg(0), flag.Args()[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, &output, &output
	call, err := tree.Start(cmd, tree.Options{EndWithCaller: true, Grace: *grace})
	if err != nil {
		log.Fatal(err)
	}
	err = call.Wait()
	fmt.Printf("output: %q\nerror: %v\n", &output, err)

	left, err := call.Stop(context.Background())
	for _, m := range left {
		fmt.Printf("left: %v, ended: %t\n", m, m.Ended)
	}
	if err != nil {
		log.Fatal(err)
	}
}
