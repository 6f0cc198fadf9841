//go:build !linux

package tree_test

import "testing"

// privately runs the test as it is. scripts/test-windows gives it a Wine prefix of its own.
func privately(t *testing.T, body func(t *testing.T)) { body(t) }
