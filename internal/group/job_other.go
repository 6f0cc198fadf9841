//go:build !windows

package group

import (
	"errors"
	"fmt"
)

// Job lists the pids in a named job object, which only Windows has.
func Job(name string) ([]int, error) {
	return nil, fmt.Errorf("job %s: only Windows has job objects: %w", name, errors.ErrUnsupported)
}
