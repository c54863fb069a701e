package browser

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/island"
)

// An ear is a UDP server that keeps what it hears. It answers each datagram as a name server that knows no name.
type ear struct {
	net.PacketConn
	mu    sync.Mutex
	heard []byte
}

func newEar(t *testing.T, address string) *ear {
	conn, err := net.ListenPacket("udp4", address)
	testenv.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	e := &ear{PacketConn: conn}
	go func() {
		for data := make([]byte, 2048); ; {
			n, from, err := conn.ReadFrom(data)
			if err != nil {
				return
			}
			e.mu.Lock()
			e.heard = append(e.heard, data[:n]...)
			e.mu.Unlock()
			data[2], data[3] = 0x81, 0x83
			_, _ = conn.WriteTo(data[:n], from)
		}
	}()
	return e
}

func (e *ear) has(text string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.heard) > 0 && bytes.Contains(e.heard, []byte(text))
}

// unguarded starts Chromium without the flags and the preferences that keep its traffic to the proxy.
const unguarded = `rm profile/Default/Preferences
for arg; do
	shift
	case $arg in --proxy-* | --host-resolver-rules=* | --*webrtc-ip-handling-policy=*) ;; *) set -- "$@" "$arg" ;; esac
done`

// launchedAfter has d's Chromium started by a shell, after some commands. WebRTC is told to use the island's
// only interface.
func (d driver) launchedAfter(commands string) driver {
	d.b.program = filepath.Join(d.TempDir(), "launch")
	text := "#!/bin/sh\n" + commands + "\nexec chromium --allow-loopback-in-peer-connection \"$@\"\n"
	testenv.Check(d, os.WriteFile(d.b.program, []byte(text), 0o755))
	return d
}

// leaky is a page that has names looked up, and WebRTC servers contacted, by all the means that it has.
const leaky = `<link rel=dns-prefetch href="//by-prefetch.test"><link rel=preconnect href="http://by-preconnect.test"><body><script>
	const socket = new Promise(done => new WebSocket("ws://by-socket.test").onerror = done);
	const urls = ["stun:by-stun.test", "turn:by-turn.test", "stun:%s", "turn:%[1]s", "turn:%s?transport=tcp", "turn:%s?transport=tcp"];
	const peer = new RTCPeerConnection({iceServers: [{urls, username: "u", credential: "c"}]});
	peer.createDataChannel("c");
	Promise.all([socket, peer.setLocalDescription()]).then(() => document.body.append("All tried"))</script>`

// The test runs on an island, where it is the only name server.
func TestNothingGoesRoundTheProxy(t *testing.T) {
	testenv.Program(t, "chromium")
	if !island.Inside() {
		var output bytes.Buffer
		err := island.Run([]string{"-test.run=^" + t.Name() + "$"}, func(cmd *exec.Cmd) { cmd.Stdout, cmd.Stderr = &output, &output })
		if errors.Is(err, island.ErrUnavailable) {
			testenv.Lacks(t, "%v", err)
		} else if err != nil {
			t.Fatalf("%v\n%s", err, &output)
		}
		return
	}
	names, udp := newEar(t, "127.0.0.1:53"), newEar(t, "127.0.0.1:0")
	home, stranger, relay := newSite(t), newSite(t), newSite(t)
	url := home.page(fmt.Sprintf(leaky, udp.LocalAddr(), stranger.Listener.Addr(), relay.Listener.Addr()))
	origins := []string{home.URL, relay.URL, udp.LocalAddr().String()}

	guarded := driver{t, newBrowser(t, origins...)}.launchedAfter("")
	guarded.open(url)
	guarded.sees("All tried")
	testenv.Eventually(t, "a connection to the listed relay", func() bool { return relay.connections() > 0 })
	guarded.call("wait", params{"ms": 300})
	if names.has("") || udp.has("") || stranger.connections() > 0 {
		t.Fatalf("a query: %t; a datagram: %t; connections to a relay that is not listed: %d", names.has(""), udp.has(""), stranger.connections())
	}

	control := driver{t, newBrowser(t, origins...)}.launchedAfter(unguarded)
	control.open(url)
	testenv.Eventually(t, "the control's datagram", func() bool { return udp.has("") })
	testenv.Eventually(t, "the control's connection", func() bool { return stranger.connections() > 0 })
	for _, name := range []string{"by-socket", "by-stun", "by-turn", "by-prefetch", "by-preconnect"} {
		testenv.Eventually(t, "the control's query "+name, func() bool { return names.has(name) })
	}
}
