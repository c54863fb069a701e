package fetch

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// newTransport returns a transport with no deadlines: the run has a time limit,
// and a connection may be waiting for a person to allow it. It speaks only
// HTTP/1.1, since HTTP/2 would buffer megabytes of each body that isn't read.
func newTransport() *http.Transport {
	dial := newDial()
	trusted := sync.OnceValue(readRoots)
	return &http.Transport{
		DialContext: dial,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			host, _, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			go trusted() // while the connection is made
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			secure := tls.Client(conn, &tls.Config{
				ServerName:         host,
				NextProtos:         []string{"http/1.1"},
				InsecureSkipVerify: true, // VerifyConnection does it
				VerifyConnection:   func(s tls.ConnectionState) error { return trusted().verify(host, s.PeerCertificates) },
			})
			if err := secure.HandshakeContext(ctx); err != nil {
				_ = conn.Close()
				return nil, err
			}
			return secure, nil
		},
		DisableCompression:     true, // it would hide Content-Encoding from the script
		MaxIdleConns:           64,
		MaxIdleConnsPerHost:    64,
		IdleConnTimeout:        4 * time.Second, // as on Node, whose servers hang up after 5
		MaxResponseHeaderBytes: 256 << 10,
	}
}
