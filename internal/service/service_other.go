//go:build !windows

package service

func run(program Program) int { return runInForeground(program) }
