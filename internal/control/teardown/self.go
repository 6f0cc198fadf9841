package teardown

import (
	"context"

	"github.com/proctreeexporter/proctree_exporter/internal/control/descent"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// MarkSelf gives this process a mark that its future descendants inherit, and returns the test for that mark. self is the
// identity of this process. The mark stays until the process exits.
func MarkSelf(ctx context.Context, reader Reader, procFS string, self snapshot.Identity) (descent.Claim, error) {
	c, err := openControl(reader, procFS)
	if err != nil {
		return nil, err
	}
	return c.marked, c.mark(ctx, self)
}
