package fetch

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

type identity struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// issue makes a certificate for name. With no parent it signs itself.
func issue(t *testing.T, name string, parent *identity, isCA bool, life time.Duration) *identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testenv.Check(t, err)
	id := &identity{key: key, cert: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IsCA: isCA, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(life),
	}}
	if parent == nil {
		parent = id
	}
	der, err := x509.CreateCertificate(rand.Reader, id.cert, parent.cert, key.Public(), parent.key)
	testenv.Check(t, err)
	id.cert, err = x509.ParseCertificate(der)
	testenv.Check(t, err)
	return id
}

func TestVerify(t *testing.T) {
	const host, unknown = "a.test", "UNABLE_TO_VERIFY_LEAF_SIGNATURE"
	root, namesake := issue(t, "root", nil, true, time.Hour), issue(t, "root", nil, true, time.Hour)
	middle, pinned := issue(t, "middle", root, true, time.Hour), issue(t, host, nil, false, time.Hour)
	leaf := func(parent *identity) *x509.Certificate { return issue(t, host, parent, false, time.Hour).cert }
	trusted := roots{[]byte("no certificate"), issue(t, "other", nil, true, time.Hour).cert.Raw, root.cert.Raw, pinned.cert.Raw}

	for name, c := range map[string]struct {
		chain []*x509.Certificate
		code  string
	}{
		"from a root":          {[]*x509.Certificate{leaf(root)}, ""},
		"by an intermediate":   {[]*x509.Certificate{leaf(middle), middle.cert}, ""},
		"itself trusted":       {[]*x509.Certificate{pinned.cert}, ""},
		"missing intermediate": {[]*x509.Certificate{leaf(middle)}, unknown},
		"a root's namesake":    {[]*x509.Certificate{leaf(namesake), namesake.cert}, unknown},
		"self-signed":          {[]*x509.Certificate{leaf(nil)}, unknown},
		"another host":         {[]*x509.Certificate{issue(t, "b.test", root, false, time.Hour).cert}, "ERR_TLS_CERT_ALTNAME_INVALID"},
		"expired":              {[]*x509.Certificate{issue(t, host, root, false, -time.Hour).cert}, "CERT_HAS_EXPIRED"},
	} {
		if err := trusted.verify(host, c.chain); (err == nil) != (c.code == "") || codeOf(err) != c.code {
			t.Errorf("%s: got %v, with code %q; want %q", name, err, codeOf(err), c.code)
		}
	}

	want := x509.NewCertPool()
	want.AddCert(root.cert)
	if !trusted.candidates([]*x509.Certificate{leaf(middle), middle.cert}).Equal(want) {
		t.Error("the candidates are not just the chain's own root")
	}
}

// BenchmarkRoots reports what the first HTTPS request waits for.
func BenchmarkRoots(b *testing.B) {
	for b.Loop() {
		readRoots()
	}
}
