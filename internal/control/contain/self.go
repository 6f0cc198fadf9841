package contain

import (
	"context"
	"crypto/rand"
)

// Self returns a tree that has no command. Its members are the descendants that this process starts from now on. Only
// List and End may be called. This process adopts no orphan, so its children behave as they would otherwise.
func Self(ctx context.Context, reader Reader, opts Options) (*Tree, error) {
	t := newTree(opts)
	return t, t.encloseSelf(ctx, reader)
}

// newVariable returns the name of an environment variable that marks the members of one tree. The name is random, so that
// a tree inside another tree keeps the mark of the outer tree.
func newVariable() string { return "PROCTREE_RUN_" + rand.Text() }
