package snapshot

import "testing"

func TestIdentitySurvivesItsToken(t *testing.T) {
	for _, id := range []Identity{{}, {PID: 4}, {PID: 1<<31 - 1, Start: 1<<64 - 1}} {
		var back Identity
		text, _ := id.MarshalText()
		if err := back.UnmarshalText(text); err != nil || back != id {
			t.Errorf("%+v came back as %+v, %v", id, back, err)
		}
	}
	for _, token := range []string{"7", "7:", ":7", "-7:1", "7:1:1", "2147483648:1", " 7:1"} {
		if id, err := ParseIdentity(token); err == nil {
			t.Errorf("%q was read as %+v", token, id)
		}
	}
}
