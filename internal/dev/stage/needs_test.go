package stage

import "testing"

func TestOnlyANeedThatTheMachineIsKnownToLackMaySkip(t *testing.T) {
	for _, c := range []struct {
		noSkip, mayLack, why string
		want                 bool
	}{
		{"", "", "needs root", true},
		{"1", "", "needs root", false},
		{"1", "", "", false},
		{"1", "FUSE,Linux 6.15", "needs Linux 6.15", true},
		{"1", "FUSE,Linux 6.15", "needs FUSE: no such device", true},
		{"1", "FUSE,Linux 6.15", "needs Linux 6.1", false},
		{"1", "FUSE,Linux 6.15", "needs root: FUSE", false},
		{"1", "FUSE,Linux 6.15", "FUSE", false},
	} {
		t.Setenv("PROCTREE_NO_SKIP", c.noSkip)
		t.Setenv("PROCTREE_MAY_LACK", c.mayLack)
		if got := maySkip(c.why); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
