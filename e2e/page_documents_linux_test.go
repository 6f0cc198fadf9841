package e2e

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// madeUp is the documents of a page, for what is too costly to stage or needs another system. The lists
// hold JSON objects.
type madeUp struct {
	processes, trees, events []string
	dropped                  int
	// exporter is more keys for the facts about the exporter, which replace the real ones.
	exporter string
}

// The time of a made-up census, and an hour before it.
const (
	madeUpTime = "2031-02-03T04:05:06Z"
	anHourAgo  = "2031-02-03T03:05:06Z"
)

// Keys that processRow may take.
const (
	anOldZombie = `"state":"zombie","last_alive":"` + anHourAgo + `","zombie_since":"` + anHourAgo + `"`
	longStopped = `"activity":"stopped","stuck_since":"` + anHourAgo + `"`
)

// processRow makes up a live process. More keys may be given, and replace those that it has.
func processRow(pid, depth int, name string, more ...string) string {
	keys := fmt.Sprintf(`"pid":%d,"identity":"%[1]d:7","depth":%d,"name":%q,"state":"alive","owner":{"kind":"unknown","name":""}`, pid, depth, name)
	return "{" + strings.Join(append([]string{keys}, more...), ",") + "}"
}

func ownedBy(kind, name string) string {
	return fmt.Sprintf(`"owner":{"kind":%q,"name":%q}`, kind, name)
}

// orphanRoot gives the keys of an orphaned tree's root. More keys of its finding may be given.
func orphanRoot(pid int, kind string, more ...string) string {
	finding := append([]string{fmt.Sprintf(`"kind":%q,"evidence":"observed","why":"its parent has ended"`, kind)}, more...)
	return fmt.Sprintf(`"orphan_root":%d,"orphan":{%s}`, pid, strings.Join(finding, ","))
}

func treeRow(name string, more ...string) string {
	keys := fmt.Sprintf(`"name":%q,"verdict":"gone","roots":[],"starts":0,"exits":{},"early_exits":{}`, name)
	return "{" + strings.Join(append([]string{keys}, more...), ",") + "}"
}

func eventRow(what string, pid int, name string, more ...string) string {
	keys := fmt.Sprintf(`"type":%q,"time":%q,"process":{"pid":%d,"name":%q},%s`, what, anHourAgo, pid, name, ownedBy("unknown", ""))
	return "{" + strings.Join(append([]string{keys}, more...), ",") + "}"
}

// pageOf serves the exporter's own page and headers around made-up documents.
func pageOf(t *testing.T, docs madeUp) string {
	t.Helper()
	exporter := stage.Serve(t)
	defer exporter.Kill()
	res, err := http.Get(exporter.URL + "/tree")
	stage.Must(t, err)
	defer res.Body.Close()
	page, err := io.ReadAll(res.Body)
	stage.Must(t, err)
	header := res.Header
	header.Del("Content-Length")

	// Of two keys with one name, a browser takes the later one.
	for id, keys := range map[string]string{
		"exporter": `"own_path":"",` + cmp.Or(docs.exporter, `"system":"linux"`),
		"history":  fmt.Sprintf(`"dropped":%d,"events":[%s]`, docs.dropped, strings.Join(docs.events, ",")),
		"census": fmt.Sprintf(`"host":"web-1","time":%q,"restricted":[],"counts":{"unverifiable":0},"trees":[%s],"processes":[%s]`,
			madeUpTime, strings.Join(docs.trees, ","), strings.Join(docs.processes, ",")),
	} {
		end := regexp.MustCompile(`id="` + id + `-json".*}`).FindIndex(page)[1] - 1
		page = fmt.Appendf(nil, "%s,%s%s", page[:end], keys, page[end:])
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), header)
		_, _ = w.Write(page)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/tree"
}
