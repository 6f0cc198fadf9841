package report

import (
	"errors"
	"fmt"

	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
)

// Origin says where a document is from. An identity is valid only within one boot of one host.
type Origin struct {
	Host string `json:"host"`
	Boot string `json:"boot"`
	// PIDNamespace names the Linux namespace that the pids belong to.
	PIDNamespace string `json:"pid_namespace,omitempty"`
	// TimeOffset is how many nanoseconds the reader's time namespace adds to each start time, on Linux.
	TimeOffset *int64 `json:"time_offset_ns,omitempty"`
}

// Matches returns an error unless an identity from o is known to name the same process here. Host names
// are not compared, because a container that shares the host's pids has a name of its own.
func (o Origin) Matches(here Origin) error {
	switch {
	case o.Boot == "" || o.PIDNamespace == "" && here.PIDNamespace != "" || o.TimeOffset == nil && here.TimeOffset != nil:
		return errors.New("the census does not say which boot and namespaces it comes from")
	case o.Boot != here.Boot:
		return fmt.Errorf("the census comes from another boot, on the host %.100q", o.Host)
	case o.PIDNamespace != here.PIDNamespace:
		return errors.New("the census comes from another pid namespace")
	case fact.OrZero(o.TimeOffset) != fact.OrZero(here.TimeOffset):
		return errors.New("the census comes from another time namespace, in which each process has another identity")
	default:
		return nil
	}
}
