package main

import (
	"os"
	"strings"
	"testing"
	"time"
)

// The first three tests are the input of the last. They misbehave only when it runs them.
const misbehave = "EACHTEST_MISBEHAVE"

func TestMain(m *testing.M) {
	if os.Getenv(misbehave) == "" {
		os.Args = append(os.Args, "-test.skip=^TestInput")
	}
	os.Exit(m.Run())
}

func TestInputPanics(*testing.T)   { panic("as planned") }
func TestInputHangs(*testing.T)    { time.Sleep(time.Hour) }
func TestInputPasses(t *testing.T) { t.Log("it has run") }

func TestAPanicOrAHangHidesNoOtherTest(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(misbehave, "1")
	var out strings.Builder
	err = runEach(&out, "3s", self, []string{"-test.v", "-test.skip=" + t.Name()})
	if err == nil || !strings.HasSuffix(err.Error(), "[TestInputPanics TestInputHangs]") || !strings.Contains(out.String(), "--- PASS: TestInputPasses") {
		t.Errorf("got %v after:\n%s", err, &out)
	}
}
