//go:build !linux

package events

import (
	"context"
	"errors"
	"fmt"
)

// Stream exists only on Linux. Here its methods let callers compile.
type Stream struct{}

// Open fails with an error that wraps [errors.ErrUnsupported].
func Open() (*Stream, error) {
	return nil, fmt.Errorf("process events need Linux: %w", errors.ErrUnsupported)
}

// Drain has no event to hand over.
func (*Stream) Drain(func(*Event)) {}

// Wait blocks until ctx is done.
func (*Stream) Wait(ctx context.Context) { <-ctx.Done() }

// Lost is 0.
func (*Stream) Lost() uint64 { return 0 }

// Close does nothing.
func (*Stream) Close() error { return nil }
