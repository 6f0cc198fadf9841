// Command eachtest runs each test of a package in a process of its own, so that a test that panics or hangs does not
// hide the later ones. The time limit is for each test.
//
//	go install ./internal/dev/eachtest
//	go test -p 1 -timeout 0 -exec "eachtest 5m" ./...
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: eachtest LIMIT TEST-BINARY [FLAG...]")
	}
	if err := runEach(os.Stdout, os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

var testName = regexp.MustCompile(`(?m)^(?:Test|Fuzz|Example)\S*`)

func runEach(out io.Writer, limit, binary string, flags []string) error {
	list, err := exec.Command(binary, "-test.list=.").Output()
	if err != nil {
		return fmt.Errorf("listing the tests: %w", err)
	}
	var failed []string
	for _, name := range testName.FindAllString(string(list), -1) {
		cmd := exec.Command(binary, slices.Concat(flags, []string{"-test.run=^" + name + "$", "-test.timeout=" + limit})...)
		cmd.Stdout, cmd.Stderr = out, out
		if cmd.Run() != nil {
			failed = append(failed, name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("these tests failed: %v", failed)
	}
	return nil
}
