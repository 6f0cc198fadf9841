package web

import (
	"net/http"

	"github.com/prometheus/common/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"
)

// relativePrefix starts each link of the landing page, so that the links keep a reverse proxy's prefix.
const relativePrefix = "./"

// addSlash adds a final slash to the page's URL. It is for a proxy that also serves the page at /prefix, where a relative
// link would lose the prefix.
const addSlash = `<script>
const address = new URL(document.URL);
if (!address.pathname.endsWith("/")) {
  address.pathname += "/";
  history.replaceState(null, "", address);
}
</script>`

// landingPage returns the handler of the root path.
func landingPage(links []toolkit.LandingLinks) (http.HandlerFunc, error) {
	page, err := toolkit.NewLandingPage(toolkit.LandingConfig{
		Name: "proctree_exporter", Description: "Process-tree health: zombies, orphaned trees and watched trees",
		Version: version.Info(), Links: links, Profiling: "false", RoutePrefix: relativePrefix, ExtraHTML: addSlash,
		ExtraCSS: ":root { color-scheme: light dark; } body { font-family: system-ui, sans-serif; }",
	})
	return func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path = relativePrefix // the toolkit answers only if the path is the prefix of its links
		page.ServeHTTP(w, r)
	}, err
}
