// Package e2e tests the built binary from outside, as its users run it.
//
// Most tests wait more than they compute, so on Linux they call t.Parallel. A test that counts or lists the
// processes of the host does not: the host sees the processes of every private pid namespace.
package e2e

import (
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/suite"
)

func TestMain(m *testing.M) { suite.Main(m) }
