package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
)

// The page is one response that embeds its documents.
// So it loads no URL that a proxy's prefix could break, and a saved copy keeps working.
//
//go:embed page
var pageFiles embed.FS

// pageScripts are joined into one script, in this order.
var pageScripts = []string{
	"documents.js", "format.js", "elements.js", "filter.js", "navigation.js", "section.js", "holds.js", "stop.js", "wanted.js",
	"orphans.js", "zombies.js", "holders.js", "stuck.js", "piles.js", "trees.js", "history.js", "forest.js", "header.js", "start.js",
}

func pageText(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		content, err := pageFiles.ReadFile("page/" + name)
		if err != nil {
			panic(err) // the files are part of the program
		}
		text.Write(content)
	}
	return text.String()
}

// page returns the handler of /tree.
func (in inspector) page() http.HandlerFunc {
	style, script := pageText("tree.css"), pageText(pageScripts...)
	markup := strings.NewReplacer("/*style*/", style, "/*script*/", script).Replace(pageText("tree.html"))
	around := strings.Split(markup, "/*document*/")
	policy := fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; "+
		"form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'", hashSource(style), hashSource(script))
	ownPath := executableOffPath()

	return func(w http.ResponseWriter, r *http.Request) {
		setHeaders(w, "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", policy)
		q := in.widestQuery(r)
		q.CPUCores = true
		writeFacts := func(out io.Writer) error { return in.writeExporterFacts(out, ownPath, q.FindingsOnly) }
		err := in.serveCensus(w, r, q, func(census *report.Census, out io.Writer) error {
			return writeBetween(out, around, writeFacts, in.events.After(0).WriteJSON, census.WriteJSON)
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}
}

// writeBetween writes the texts, with one document between each two.
func writeBetween(out io.Writer, texts []string, documents ...func(io.Writer) error) error {
	for i, writeDocument := range documents {
		_, err := io.WriteString(out, texts[i])
		if err := errors.Join(err, writeDocument(out)); err != nil {
			return err
		}
	}
	_, err := io.WriteString(out, texts[len(documents)])
	return err
}

// exporterFacts is what the page needs besides the census and the history. It is not part of the API.
type exporterFacts struct {
	System       system.Name `json:"system"`
	NameLimit    int         `json:"name_limit"`
	OwnPath      string      `json:"own_path,omitempty"`
	EventSource  string      `json:"event_source"`
	ConfigOK     bool        `json:"config_ok"`
	ConfigLoaded time.Time   `json:"config_loaded"`
	FindingsOnly bool        `json:"findings_only"`
}

func (in inspector) writeExporterFacts(out io.Writer, ownPath string, findingsOnly bool) error {
	traits, err := system.Of(system.Name(runtime.GOOS))
	if err != nil {
		return err
	}
	if findingsOnly { // such a client is shown no file path
		ownPath = ""
	}
	status := in.monitor.Status()
	return json.NewEncoder(out).Encode(exporterFacts{
		System: traits.Name, NameLimit: traits.NameLimit, OwnPath: ownPath, FindingsOnly: findingsOnly,
		EventSource: status.EventSource, ConfigOK: status.ConfigOK, ConfigLoaded: fact.Stamp(status.ConfigLoaded),
	})
}

// executableOffPath returns the path of this program, unless its usual name finds it on the PATH.
// The commands on the page then work after "go run", in the demo and from an unpacked archive.
func executableOffPath() string {
	self, _ := os.Executable()
	found, _ := exec.LookPath("proctree_exporter")
	selfInfo, _ := os.Stat(self)
	foundInfo, _ := os.Stat(found)
	if os.SameFile(selfInfo, foundInfo) { // false if either could not be read
		return ""
	}
	return self
}

// hashSource returns the Content-Security-Policy source that allows one inline script or style.
// Browsers convert CRLF to LF before they hash the text, so hashSource does the same.
func hashSource(inline string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(inline, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
