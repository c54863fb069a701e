package secret

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"os"
)

const maxCertFile = 8 << 20

// Guest returns what the guest needs: a bundle of certificates, to be put at bundlePath inside the
// sandbox, and NAME=VALUE pairs for its environment. These hold the placeholders, and point common
// programs at the bundle. The bundle includes the host's roots, since most programs read no others
// once they are given one.
func (v *Vault) Guest(bundlePath string) (bundle []byte, env []string, err error) {
	bundle = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: v.ca.cert.Raw})
	if v.certFile != "" {
		extra, err := readCertificates(v.certFile)
		if err != nil {
			return nil, nil, fmt.Errorf("SSL_CERT_FILE: %w", err)
		}
		bundle = append(bundle, extra...)
	}
	for _, path := range []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if path == v.certFile {
			break
		}
		if system, err := readCertificates(path); err == nil {
			bundle = append(bundle, system...)
			break
		}
	}
	for _, name := range []string{
		"SSL_CERT_FILE", // OpenSSL, and so Python and Ruby; Go; uv
		"CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "DENO_CERT",
		"CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "NIX_SSL_CERT_FILE", "HTTPLIB2_CA_CERTS",
		"npm_config_cafile", // where an npmrc sets cafile, npm disregards NODE_EXTRA_CA_CERTS
	} {
		env = append(env, name+"="+bundlePath)
	}
	for _, e := range v.entries {
		env = append(env, e.Name+"="+e.placeholder)
	}
	return bundle, env, nil
}

// Roots returns what servers are verified against: the system's roots, and those in certFile if it is set.
func Roots(certFile string) (*x509.CertPool, error) {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if certFile != "" {
		extra, err := readCertificates(certFile)
		if err != nil {
			return nil, fmt.Errorf("SSL_CERT_FILE: %w", err)
		}
		pool.AppendCertsFromPEM(extra)
	}
	return pool, nil
}

// readCertificates returns the certificates of a PEM file and nothing else, as it may hold a key too.
func readCertificates(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxCertFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxCertFile {
		return nil, fmt.Errorf("%s is larger than %d bytes", path, maxCertFile)
	}
	const begin, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
	out := make([]byte, 0, len(data))
	for _, block := range bytes.Split(data, []byte(begin))[1:] {
		if body, _, ok := bytes.Cut(block, []byte(end)); ok && !bytes.Contains(body, []byte("-----")) {
			out = append(append(append(out, begin...), body...), end+"\n"...)
		}
	}
	return out, nil
}
