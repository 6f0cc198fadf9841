package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// manualPages returns the text of the README and of each page of the docs, by path.
func manualPages(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../docs/*.md")
	stage.Must(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Clean("../README.md")) {
		text, err := os.ReadFile(path)
		stage.Must(t, err)
		pages[path] = string(text)
	}
	return pages
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	pages, anchors := manualPages(t), map[string]bool{}
	punctuation := regexp.MustCompile(`[^\w -]`)
	for path, text := range pages {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
			anchors[path+"#"+strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(heading[1], "")), " ", "-")] = true
		}
	}
	for path, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !anchors[target+link[2]] {
				t.Errorf("%s has a broken link: %s", path, link[1]+link[2])
			}
		}
	}
}

func TestTheManualAndTheProgramHaveTheSameFlags(t *testing.T) {
	help, pages := cli(t, "--help").exits(t, 0), manualPages(t)
	name := regexp.MustCompile(`--(?:\[no-\]|no-)?([a-z][a-z.-]*[a-z])`)
	flagsOf := func(text string) map[string]bool {
		flags := map[string]bool{}
		for _, match := range name.FindAllStringSubmatch(text, -1) {
			flags[match[1]] = true
		}
		return flags
	}
	offered, documented := flagsOf(help), flagsOf(pages[filepath.Clean("../docs/commands.md")])
	for flag := range offered {
		if !documented[flag] && !strings.HasPrefix(flag, "help") {
			t.Errorf("docs/commands.md lacks --%s", flag)
		}
	}
	if runtime.GOOS != "linux" {
		offered["web.systemd-socket"] = true // the one flag that only Linux has
	}
	// The pages also show other programs, so only the flags with one of our prefixes are known to be ours.
	ours := regexp.MustCompile(`^(web|census|path|groups|privilege|collector|state|config|log)\.`)
	for path, text := range pages {
		for flag := range flagsOf(text) {
			if ours.MatchString(flag) && !offered[flag] {
				t.Errorf("%s has --%s, and the program does not", path, flag)
			}
		}
	}
}

func TestTheManualStaysShort(t *testing.T) {
	const limit = 18000
	words := 0
	for _, text := range manualPages(t) {
		words += len(regexp.MustCompile(`\S*[\pL\d]\S*`).FindAllString(text, -1))
	}
	if words >= limit {
		t.Errorf("the manual has %d words, and must stay under %d", words, limit)
	}
}
