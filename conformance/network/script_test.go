//go:build linux

package network_test

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
	"github.com/hutch-sandbox/hutch/policy"
	scripts "github.com/hutch-sandbox/hutch/script"
)

func TestScriptsFetch(t *testing.T) {
	t.Parallel()
	needs(t)
	fetch := func(p policy.Policy, url string, options hutch.SessionOptions) outcome {
		t.Helper()
		const source = `try {
			console.log(await (await fetch(context, { headers: { authorization: "Bearer " + process.env.TOKEN } })).text())
		} catch (error) { console.log(error.cause.code) }`
		res, err := scripts.Run(t.Context(), newRunner(t, p), scripts.Script{Source: source, Context: url, SessionOptions: options})
		check(t, err)
		return outcome{res, t}
	}
	cut := serve(t, island.IPv4+":0", func(conn *net.TCPConn) { // only a reset tells that this body is not whole
		_, _ = conn.Read(make([]byte, 4096))
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nhalf")
		_ = conn.SetLinger(0)
	})
	var none hutch.SessionOptions
	for _, c := range []struct{ rules, url, prints, denial string }{
		{"api.test", "http://api.test", "stranger of api.test", ""},
		{"localhost:80", "http://localhost", "stranger of localhost", ""},
		{island.IPv4, "http://" + island.IPv4, "stranger", ""},
		{"api.test", "http://localhost", "ECONNREFUSED", ""},
		{"api.test", "http://api.test:" + cut, "ECONNRESET", ""},
		{"", "http://api.test", "ENOTFOUND", "api.test --allow-net api.test"},
		{"api.test:443", "http://api.test", "ECONNREFUSED", "api.test:80 --allow-net api.test:80"},
		{"api.test", "http://" + island.IPv4, "ECONNREFUSED", island.IPv4 + ":80 --allow-net " + island.IPv4 + ":80"},
	} {
		if o := fetch(allowing(c.rules), c.url, none).denied(c.denial); !strings.Contains(o.Stdout, c.prints) {
			t.Errorf("%+v: %v", c, o)
		}
	}
	fetch(withSecret("api.test", "api.test"), "https://api.test", none).prints("friend of api.test")
	yes := func(context.Context, hutch.NetworkDecision) bool { return true }
	fetch(allowing("api.test"), "http://api.test", hutch.SessionOptions{Narrow: narrowed(), Ask: yes}).prints("stranger")
}
