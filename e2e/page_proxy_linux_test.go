package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

const nginxConfig = `daemon off; pid nginx.pid; error_log stderr; events {}
http {
  access_log off; proxy_buffering off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {
    listen %s;
    location /hosts/a/ { proxy_pass %s/; }
    location = /hosts/a { proxy_pass %[2]s/; }
    location = /favicon.ico { return 204; }
    location / { return 404; }
  }
}`

// behindNginx returns the URL, with no slash at its end, under which nginx serves a server.
func behindNginx(t *testing.T, server *stage.Server) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	stage.Must(t, err)
	defer listener.Close()
	socket, err := listener.(*net.TCPListener).File()
	stage.Must(t, err)
	defer socket.Close()

	config := stage.File(t, "nginx.conf", fmt.Sprintf(nginxConfig, listener.Addr(), server.URL))
	nginx := exec.Command(stage.Tool(t, "nginx", "/usr/sbin/nginx"), "-e", "stderr", "-p", t.TempDir(), "-c", config)
	// It takes over the open socket, so that no other program can take the port first.
	nginx.ExtraFiles, nginx.Env, nginx.Stderr = []*os.File{socket}, []string{"NGINX=3;"}, os.Stderr
	stage.Must(t, nginx.Start())
	t.Cleanup(func() {
		_ = nginx.Process.Signal(os.Interrupt) // so that it ends its worker too
		_ = nginx.Wait()
	})
	return fmt.Sprintf("http://%s/hosts/a", listener.Addr())
}

func expectAnswers(t *testing.T, url string) {
	t.Helper()
	res, err := http.Get(url)
	stage.Must(t, err)
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		t.Errorf("%s: %s", url, res.Status)
	}
}

func TestLandingPageLinksKeepTheProxysPrefix(t *testing.T) {
	t.Parallel()
	server, b := stage.Serve(t, "--web.telemetry-path=/my/metrics", "--web.expose-processes"), openBrowser(t)
	prefix := behindNginx(t, server)
	for _, landing := range []string{prefix + "/", prefix} {
		b.open(landing)
		links := strings.Fields(b.eval(`$$("a").map(a => a.href).join(" ")`))
		if len(links) < 5 || links[0] != prefix+"/my/metrics" {
			t.Errorf("the links of %s are %q", landing, links)
		}
		for _, link := range links {
			expectAnswers(t, link)
		}
	}
}

func TestPageAndOtherRoutesAllowAFinalSlash(t *testing.T) {
	t.Parallel()
	server, b := stage.Serve(t), openBrowser(t)
	prefix := behindNginx(t, server)
	b.open(prefix + "/tree/?name=a+b#zombies")
	b.expect("location.href", prefix+"/tree?name=a+b#zombies")
	for _, route := range []string{"/metrics/", "/api/v1/orphans/", "/-/ready/"} {
		expectAnswers(t, prefix+route)
	}
	if status, _ := server.Do(t, "GET", "/trees/"); status != http.StatusNotFound {
		t.Errorf("/trees/ has the status %d", status)
	}
}

func TestPageWorksBehindAProxyWithAPassword(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	b.open(serveBehindProxy(t).String() + "/tree")
	b.typeFilter("proctree_exporter")
	b.expect(`location.pathname + location.search`, "/hosts/a/tree?name=proctree_exporter")
	b.expect(`$$("a").every(a => a.pathname == "/hosts/a/tree")`, "true")
	b.click("#summary a")
	b.expect(`location.pathname + location.search + location.hash`, "/hosts/a/tree#orphans")
}
