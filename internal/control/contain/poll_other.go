//go:build !linux

package contain

import "time"

// poll is for a system that does not say when a tree is empty. It calls isEmpty from time to time, and more often just
// after the command's end. It returns true when the command has ended and the tree is empty, or false when stop is closed.
func (t *Tree) poll(stop <-chan struct{}, isEmpty func() bool) bool {
	const interval = 250 * time.Millisecond
	exited, pause := t.Exited, interval
	for {
		select {
		case <-stop:
			return false
		case <-exited:
			exited, pause = nil, time.Millisecond
		case <-time.After(pause):
			pause = min(2*pause, interval)
		}
		if isEmpty() && exited == nil {
			return true
		}
	}
}
