//go:build !linux

// Command bench measures what a scrape costs on Linux.
package main

import "log"

func main() { log.Fatal("bench runs on Linux; docs/windows.md has the benchmark for Windows") }
