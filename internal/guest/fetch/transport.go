package fetch

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

// newTransport returns a transport with no deadlines: the run has a time limit,
// and a connection may be waiting for a person to allow it. It speaks only
// HTTP/1.1, since HTTP/2 would buffer megabytes of each body that isn't read.
func newTransport() *http.Transport {
	dialer := &net.Dialer{Resolver: &net.Resolver{PreferGo: true}}
	trusted := sync.OnceValue(readRoots)
	return &http.Transport{
		DialContext: dialer.DialContext,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			host, _, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			go trusted() // while the connection is made
			secure := tls.Dialer{NetDialer: dialer, Config: &tls.Config{
				ServerName:         host,
				NextProtos:         []string{"http/1.1"},
				InsecureSkipVerify: true, // VerifyConnection does it
				VerifyConnection:   func(s tls.ConnectionState) error { return trusted().verify(host, s.PeerCertificates) },
			}}
			return secure.DialContext(ctx, network, address)
		},
		DisableCompression:     true, // it would hide Content-Encoding from the script
		MaxIdleConns:           64,
		MaxIdleConnsPerHost:    64,
		IdleConnTimeout:        4 * time.Second, // as on Node, whose servers hang up after 5
		MaxResponseHeaderBytes: 256 << 10,
	}
}
