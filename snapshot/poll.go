package snapshot

import (
	"context"
	"time"
)

// pollInterval paces a wait that the kernel cannot do for us.
const pollInterval = 10 * time.Millisecond

func pollUntilEnded(ctx context.Context, look func() Result) Result {
	for {
		over := ctx.Err() != nil
		if res := look(); over || res.Verdict != VerdictAlive {
			return res
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}
