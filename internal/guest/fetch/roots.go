package fetch

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"os"
	"slices"
)

// roots holds trusted certificates, not yet parsed. Parsing all of a system's,
// as package x509 does, takes longer than the rest of a short script's run.
type roots [][]byte

func readRoots() (r roots) {
	bundle := cmp.Or(os.Getenv("SSL_CERT_FILE"), systemBundle())
	for _, file := range slices.Compact([]string{bundle, os.Getenv("NODE_EXTRA_CA_CERTS")}) {
		data, _ := os.ReadFile(file) // what can't be read vouches for nobody
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" && len(block.Headers) == 0 {
				r = append(r, block.Bytes)
			}
		}
	}
	return r
}

func systemBundle() string {
	for _, file := range []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if _, err := os.Stat(file); err == nil {
			return file
		}
	}
	return ""
}

// verify checks the chain that a server presented for host, as package tls would.
func (r roots) verify(host string, chain []*x509.Certificate) error {
	options := x509.VerifyOptions{DNSName: host, Roots: r.candidates(chain), Intermediates: x509.NewCertPool()}
	for _, cert := range chain[1:] { // package tls refuses an empty chain
		options.Intermediates.AddCert(cert)
	}
	_, err := chain[0].Verify(options)
	if _, unknown := err.(x509.UnknownAuthorityError); unknown {
		options.Roots = nil // the system's, with its directories or its keychain
		_, err = chain[0].Verify(options)
	}
	return err
}

// candidates parses the roots that could end a chain: those that hold the name
// of one of its issuers, byte for byte, as package x509 requires of a parent.
func (r roots) candidates(chain []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, der := range r {
		if slices.ContainsFunc(chain, func(cert *x509.Certificate) bool { return bytes.Contains(der, cert.RawIssuer) }) {
			if root, err := x509.ParseCertificate(der); err == nil {
				pool.AddCert(root)
			}
		}
	}
	return pool
}
