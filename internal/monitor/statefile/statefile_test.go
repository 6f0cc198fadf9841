package statefile

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-kit/log"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/orphan"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/records"
	"github.com/proctreeexporter/proctree_exporter/internal/lineage/watch"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// remembered is what testdata/v1.json holds. That file must open whole in every release.
var remembered = lineage.Memory{
	Processes: []lineage.Remembered{{
		Saved: records.Saved{
			Identity: snapshot.Identity{PID: 40, Start: 900},
			Parent:   &records.SavedParent{Relative: records.Relative{PID: 39, Name: "launcher", Identity: snapshot.Identity{PID: 39, Start: 880}}},
			Lost:     &records.Loss{AfterMS: 2500, BeforeMS: 17500, Session: 12},
		},
		OrphanState: orphan.Saved{Evidence: orphan.Observed},
		Trees:       []watch.SavedTie{{Key: "t/0a", Root: true, Nested: true, Descendant: true, InGroup: true, Counted: true}},
	}, {
		Saved: records.Saved{Identity: snapshot.Identity{PID: 41, Start: 901}, ZombieSinceMS: 1700000000123},
	}},
	LastAlive: map[string][]snapshot.Identity{"t/0a": {{PID: 39, Start: 880}}},
}

func open(t *testing.T, path, boot string) (*File, lineage.Memory, *bytes.Buffer) {
	t.Helper()
	var logged bytes.Buffer
	f, m, err := Open(path, boot, log.NewLogfmtLogger(&logged))
	stage.Must(t, err)
	return f, m, &logged
}

func save(f *File, m lineage.Memory) {
	f.SaveLast(m, time.Minute)
}

func contents(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	stage.Must(t, err)
	return string(text)
}

func TestFormat1OpensWholeAndOnlyInItsBoot(t *testing.T) {
	v1 := contents(t, "testdata/v1.json")
	path := stage.File(t, "state.json", v1)
	if _, m, _ := open(t, path, "b"); !reflect.DeepEqual(m, remembered) {
		t.Errorf("memory = %+v", m)
	}
	if _, m, logged := open(t, path, "another"); m.Processes != nil || !strings.Contains(logged.String(), "another boot") {
		t.Errorf("memory = %+v; log: %s", m, logged)
	}

	fresh := filepath.Join(t.TempDir(), "state.json")
	f, _, _ := open(t, fresh, "b")
	if save(f, remembered); contents(t, fresh) != v1 {
		t.Errorf("the format has changed without a new version:\n%s", contents(t, fresh))
	}
}

func TestAFileThatCannotBeUsedIsSetAside(t *testing.T) {
	for content, cause := range map[string]string{
		"": "damaged", `{"version":1,"boot":"b","proc`: "damaged", `{"trees":[]}`: "damaged",
		`{"version":1,"boot":"b","processes":[{"identity":"x"}]}`: "damaged",
		`{"version":2,"boot":"b","processes":{"new":"shape"}}`:    "format 2",
	} {
		path := stage.File(t, "state.json", content)
		f, m, logged := open(t, path, "b")
		save(f, remembered)
		aside, _ := filepath.Glob(path + ".aside-*")
		if m.Processes != nil || len(aside) != 1 || contents(t, aside[0]) != content || !strings.Contains(logged.String(), cause) {
			t.Errorf("%q: memory %+v, set aside as %q; log: %s", content, m, aside, logged)
		}
	}
	if _, _, err := Open(t.TempDir(), "b", log.NewNopLogger()); err == nil {
		t.Error("a directory was accepted")
	}
}

func TestItIsWrittenOnlyOnChange(t *testing.T) {
	path := stage.File(t, "state.json", contents(t, "testdata/v1.json"))
	leftover := filepath.Join(filepath.Dir(path), ".state.json.tmp123")
	stage.Must(t, os.WriteFile(leftover, nil, 0o600))
	f, _, _ := open(t, path, "b")
	stage.Must(t, os.Remove(path))

	save(f, remembered)
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 0 {
		t.Errorf("files = %v", entries)
	}
	if save(f, lineage.Memory{}); contents(t, path) != `{"version":1,"boot":"b"}`+"\n" {
		t.Errorf("file = %s", contents(t, path))
	}
}

func TestAFailedWriteIsLoggedOnceAndTriedAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "later", "state.json")
	f, _, logged := open(t, path, "b")
	save(f, remembered)
	save(f, remembered)
	stage.Must(t, os.Mkdir(filepath.Dir(path), 0o755))
	save(f, remembered)
	if strings.Count(logged.String(), "Cannot write") != 1 || f.Failures() != 2 || contents(t, path) != contents(t, "testdata/v1.json") {
		t.Errorf("log: %s", logged)
	}
}

func TestASymbolicLinkIsFollowed(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link.json")
	if err := os.Symlink("target.json", link); err != nil || !isLink(link) {
		stage.Skip(t, "needs symbolic links")
	}
	for range 2 { // first the target is missing, and then it is there
		f, _, _ := open(t, link, "b")
		save(f, lineage.Memory{})
		if save(f, remembered); !isLink(link) || contents(t, filepath.Join(dir, "target.json")) != contents(t, "testdata/v1.json") {
			t.Error("the link was replaced")
		}
	}
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
