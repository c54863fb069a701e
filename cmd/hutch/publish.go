package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/hutch-sandbox/hutch"
)

// maxPublished bounds the connections that are open to published ports at once.
const maxPublished = 2048

// publisher carries connections from ports of the host's loopback to the guest's.
type publisher struct {
	listeners []net.Listener
	targets   []string
}

// publish listens as each spec says: PORT, or HOSTPORT:GUESTPORT.
func publish(specs []string) (*publisher, error) {
	p := new(publisher)
	for _, spec := range specs {
		host, guest, mapped := strings.Cut(spec, ":")
		if !mapped {
			guest = host
		}
		if !isPort(host) || !isPort(guest) {
			p.close()
			return nil, fmt.Errorf("--publish %s: give PORT or HOSTPORT:GUESTPORT, each from 1 to 65535", spec)
		}
		listener, err := net.Listen("tcp", "127.0.0.1:"+host)
		if err != nil {
			p.close()
			return nil, fmt.Errorf("--publish %s: %w; choose another port of the host, as in --publish 8080:%s", spec, err, guest)
		}
		p.listeners, p.targets = append(p.listeners, listener), append(p.targets, "localhost:"+guest)
		if listener, err := net.Listen("tcp", "[::1]:"+host); err == nil { // where localhost may lead first
			p.listeners, p.targets = append(p.listeners, listener), append(p.targets, "localhost:"+guest)
		}
	}
	return p, nil
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

func (p *publisher) serve(ctx context.Context, session *hutch.Session) {
	slots := make(chan struct{}, maxPublished)
	for i, listener := range p.listeners {
		go func() {
			for {
				slots <- struct{}{}
				client, err := listener.Accept()
				if err != nil {
					return
				}
				go func() {
					defer func() { _ = client.Close(); <-slots }()
					if guest, err := session.Dial(ctx, "tcp", p.targets[i]); err == nil {
						join(client, guest)
						_ = guest.Close()
					}
				}()
			}
		}()
	}
}

// join copies both ways, and passes on the end of each.
func join(a, b net.Conn) {
	var copying sync.WaitGroup
	for _, way := range [][2]net.Conn{{a, b}, {b, a}} {
		copying.Go(func() {
			to := way[0].(*net.TCPConn)
			if _, err := io.Copy(to, way[1]); err != nil {
				_ = to.Close()
			}
			_ = to.CloseWrite()
		})
	}
	copying.Wait()
}

func (p *publisher) close() {
	for _, listener := range p.listeners {
		_ = listener.Close()
	}
}
