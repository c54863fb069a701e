package egress

import (
	"fmt"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestLedger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told []string
		tell := func(who string) func(Entry) { return func(e Entry) { told = append(told, who+" "+e.Target) } }
		f, err := New(Config{Shared: true, Stray: tell("nobody")})
		testenv.Check(t, err)
		defer f.Close()
		traces := 0
		f.TraceWith(func(from Socket, among []int) func() []int { // a command's port is its ID
			return func() []int {
				traces++
				time.Sleep(100 * time.Millisecond)
				if from.Port == 0 {
					return among
				}
				return []int{int(from.Port)}
			}
		})
		send := func(from, to uint16) { f.Blocked("udp", from, netip.AddrPortFrom(netip.IPv6Loopback(), to)) }

		f.OpenAccount(1, tell("first"))
		send(0, 1)
		if traces != 0 {
			t.Error("a lone command was traced")
		}
		f.OpenAccount(2, tell("second"))
		send(2, 2)
		send(0, 3)
		if want := "[first [::1]:1/udp second [::1]:2/udp nobody [::1]:3/udp]"; fmt.Sprint(told) != want {
			t.Errorf("told %v, want %s", told, want)
		}

		for range 1000 {
			send(2, 2)
		}
		if traces > 10 {
			t.Errorf("a flood was traced %d times", traces)
		}
		send(1, 4) // for which there is still time
		if r := f.CloseAccount(1); len(r.Denials) != 2 || r.Denials[1].Target != "[::1]:4/udp" || r.Suspected[0].Target != "[::1]:3/udp" {
			t.Errorf("got %+v", r)
		}
	})
}
