package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch"
)

const (
	// maxPublished bounds the connections that are open to published ports at once.
	maxPublished = 2048
	// lastAnswers is how long a client may take to read what the guest sent before it ended.
	lastAnswers = 5 * time.Second
)

// publisher carries connections from ports of the host's loopback to the guest's.
type publisher struct {
	listeners []net.Listener
	targets   []string
	answering sync.WaitGroup // the listeners, and the copies towards clients
}

// publish listens as each spec says: PORT, or HOSTPORT:GUESTPORT.
func publish(specs []string) (*publisher, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("--publish needs Linux, where a sandbox has a loopback of its own")
	}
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

func (p *publisher) serve(ctx context.Context, session *hutch.Session) error {
	if _, err := session.Dial(ctx, "tcp", "localhost:0"); errors.Is(err, errors.ErrUnsupported) { // nothing has run, so it never succeeds
		return errors.New("--publish needs a loopback, which a sandbox on this host lacks; see `hutch doctor`")
	}
	slots := make(chan struct{}, maxPublished)
	for i, listener := range p.listeners {
		p.answering.Go(func() {
			for {
				client, err := listener.Accept()
				if errors.Is(err, net.ErrClosed) {
					return
				} else if err != nil { // such as a lack of descriptors, which passes
					time.Sleep(20 * time.Millisecond)
					continue
				}
				select {
				case slots <- struct{}{}:
				default:
					_ = client.Close()
					continue
				}
				p.answering.Add(1)
				go func() {
					defer func() { _ = client.Close(); <-slots }()
					guest, err := session.Dial(ctx, "tcp", p.targets[i])
					if err != nil {
						p.answering.Done()
						return
					}
					var asking sync.WaitGroup
					asking.Go(func() { carry(guest, client) })
					carry(client, guest)
					p.answering.Done()
					asking.Wait()
					_ = guest.Close()
				}()
			}
		})
	}
	return nil
}

// carry copies one way, and passes on how it ended. It keeps io.Copy from splicing, which would hold a
// pipe for every idle connection.
func carry(to, from net.Conn) {
	tcp := to.(*net.TCPConn)
	source := &watchedReader{Reader: from}
	_, _ = io.Copy(struct{ io.Writer }{to}, source)
	if source.err == io.EOF {
		_ = tcp.CloseWrite()
	} else if source.err != nil { // after a failed write, what the peer sent before it left is still to be read
		_, _ = tcp.SetLinger(0), tcp.Close()
	}
}

// watchedReader keeps its reader's last error.
type watchedReader struct {
	io.Reader
	err error
}

func (r *watchedReader) Read(p []byte) (n int, err error) {
	n, r.err = r.Reader.Read(p)
	return n, r.err
}

// close stops listening, and lets the last answers of a guest that has ended reach their clients.
func (p *publisher) close() {
	for _, listener := range p.listeners {
		_ = listener.Close()
	}
	answered := make(chan struct{})
	go func() {
		p.answering.Wait()
		close(answered)
	}()
	select {
	case <-answered:
	case <-time.After(lastAnswers):
	}
}
