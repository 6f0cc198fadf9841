// Package remote queries a running exporter, for the commands that take --url.
package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/proctreeexporter/proctree_exporter/internal/output/query"
	"github.com/proctreeexporter/proctree_exporter/internal/output/report"
)

// maxAnswer is the size limit of a response. It is enough for about 200,000 processes.
const maxAnswer = 64 << 20

// passwordVariable names the environment variable with the password for a URL that has only a user name. A password on
// the command line would be visible to other users.
const passwordVariable = "PROCTREE_URL_PASSWORD"

// Client queries a running exporter. The errors that Client creates never contain the credentials.
type Client struct {
	base      *url.URL
	user      *url.Userinfo
	transport http.RoundTripper
}

// NewClient takes the base URL of an exporter.
func NewClient(base string) (*Client, error) {
	u, err := url.Parse(base) // this error is not returned, because it quotes the URL with the password
	// A URL with an unescaped / ? or # in its password can still parse: the password becomes a port, followed by a
	// path, a query or a fragment.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Contains(u.Path, "@") || u.RawQuery+u.Fragment != "" {
		return nil, errors.New("must be http[s]://[USER:PASSWORD@]HOST:PORT[/PREFIX], with the password percent-encoded")
	}
	c := &Client{base: u, user: u.User, transport: http.DefaultTransport}
	u.User = nil
	if _, given := c.user.Password(); c.user != nil && !given {
		c.user = url.UserPassword(c.user.Username(), os.Getenv(passwordVariable))
	}
	return c, nil
}

// Census requests a census. With anyCmdline, the result has command lines if the exporter exposes them.
func (c *Client) Census(ctx context.Context, q query.Query, anyCmdline bool) (*report.Census, error) {
	params := url.Values{}
	if q.PID != 0 {
		params.Set("pid", strconv.Itoa(q.PID))
	}
	if q.Cmdline || !anyCmdline {
		params.Set("cmdline", strconv.FormatBool(q.Cmdline))
	}
	orphans := c.base.JoinPath("api/v1/orphans").String() + "?" + params.Encode()
	params.Set("orphans", strconv.FormatBool(q.Orphans))
	params.Set("zombies", strconv.FormatBool(q.Zombies))
	if q.Resources {
		params.Set("resources", "true")
	}
	body, err := c.get(ctx, c.base.JoinPath("api/v1/processes").String()+"?"+params.Encode())
	decode := report.DecodeCensus
	if refused, _ := errors.AsType[refusal](err); refused.status == http.StatusForbidden && q.Orphans && !q.Zombies && !q.Resources {
		body, err = c.get(ctx, orphans) // an untrusted client may use this endpoint too
		decode = report.DecodeOrphans
	}
	var census *report.Census
	if err == nil {
		census, err = decode(body)
	}
	return census, c.explain(err)
}

// History requests all the events that the exporter keeps.
func (c *Client) History(ctx context.Context) (history *report.History, err error) {
	body, err := c.get(ctx, c.base.JoinPath("api/v1/history").String())
	if err == nil {
		history, err = report.DecodeHistory(body)
	}
	return history, c.explain(err)
}

// explain adds the URL to an error. The error may contain text from the server, so it is shortened and made printable.
func (c *Client) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", c.base, report.Printable(fmt.Sprintf("%.300s", err)))
}

func (c *Client) get(ctx context.Context, address string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if password, _ := c.user.Password(); c.user != nil {
		req.SetBasicAuth(c.user.Username(), password)
	}
	res, err := c.transport.RoundTrip(req) // RoundTrip follows no redirect, so no other server gets the credentials
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return nil, fmt.Errorf("%w; is the exporter running?", err)
	}
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, maxAnswer+1))
	switch {
	case err != nil:
		return nil, err
	case len(body) > maxAnswer:
		return nil, fmt.Errorf("the answer is larger than %d MiB; narrow it with --pid, --orphans or --zombies", maxAnswer>>20)
	case res.StatusCode != http.StatusOK:
		return nil, refusalOf(res.StatusCode, body)
	default:
		return body, nil
	}
}

// refusal is a response with a status other than 200.
type refusal struct {
	status int
	why    string
}

func (r refusal) Error() string { return fmt.Sprintf("HTTP %d: %s", r.status, r.why) }

func refusalOf(status int, body []byte) refusal {
	var failure report.Failure
	switch {
	case json.Unmarshal(body, &failure) == nil && failure.Error != "":
	case status == http.StatusNotFound:
		failure.Error = "there is no API here; give the URL without /metrics, of an exporter that has --web.inspect on"
	case status == http.StatusUnauthorized:
		failure.Error = "the URL needs the right USER:PASSWORD@"
	default:
		failure.Error = strings.TrimSpace(string(body))
	}
	return refusal{status, failure.Error}
}
