package crypto

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"slices"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sampleKeys() (keys []*key) {
	kinds := []keyKind{{Kind: "rsa", Bits: 1024, Exponent: 65537}, {Kind: "ec", Curve: "P-256"}, {Kind: "ed25519"}, {Kind: "x25519"}}
	for _, kind := range kinds {
		keys = append(keys, must(generateKey(kind)).Handle)
	}
	return keys
}

// Whatever is read as a key can be written, and read again as the same key.
func FuzzParseKey(f *testing.F) {
	passphrase := []byte("secret")
	for _, k := range sampleKeys() {
		for _, format := range []string{"der", "pem"} {
			for _, keyType := range []string{"spki", "pkcs8"} {
				f.Add(must(marshalKey(k, keyEncoding{Format: format, Type: keyType})), format, keyType)
			}
			locked := keyEncoding{Format: format, Type: "pkcs8", Cipher: "aes-128-cbc", Passphrase: passphrase}
			f.Add(must(marshalKey(k, locked)), format, "pkcs8")
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, format, keyType string) {
		info, err := parseKey(data, keyEncoding{Format: format, Type: keyType, Passphrase: passphrase})
		if err != nil {
			return
		}
		spki := keyEncoding{Format: "pem", Type: "spki"}
		if !must(parseKey(must(marshalKey(info.Handle, spki)), spki)).Handle.equal(info.Handle) {
			t.Error("the key changed")
		}
	})
}

func FuzzImportJWK(f *testing.F) {
	for _, k := range sampleKeys() {
		j := must(exportJWK(k))
		f.Add(j.Type, j.Curve, j.N+j.X, j.E+j.Y, j.D, j.P, j.Q)
	}
	f.Fuzz(func(t *testing.T, kty, crv, first, second, d, p, q string) {
		info, err := importJWK(jwk{Type: kty, Curve: crv, N: first, X: first, E: second, Y: second, D: d, P: p, Q: q})
		if err != nil {
			return
		}
		if (info.Type == "private") != (d != "") {
			t.Errorf("a %s key, with d = %q", info.Type, d)
		}
		_, _ = exportJWK(info.Handle) // it must not panic
	})
}

func FuzzParseCertificate(f *testing.F) {
	k := must(generateKey(keyKind{Kind: "ed25519"})).Handle
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "a\nCN=b"},
		DNSNames:    []string{"example.test"},
		IPAddresses: []net.IP{net.IPv6loopback},
		OCSPServer:  []string{"http://example.test"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	f.Add(must(x509.CreateCertificate(rand.Reader, template, template, k.public, k.private)))
	f.Fuzz(func(t *testing.T, data []byte) {
		info, err := parseCertificate(data)
		if err != nil {
			return
		}
		if again := must(parseCertificate([]byte(info.PEM))); again.Subject != info.Subject {
			t.Errorf("the subject %q became %q", info.Subject, again.Subject)
		}
		if escaped := escapeValue(info.CommonName); bytes.ContainsAny([]byte(escaped), "\r\n") {
			t.Errorf("%q has more than one line", escaped)
		}
	})
}

// GCM in pieces gives what Go's gives for the whole.
func FuzzGCM(f *testing.F) {
	f.Add([]byte("twelve bytes"), []byte("the first piece, "), []byte("and the second"))
	f.Add([]byte("any other length"), []byte{}, []byte("all"))
	f.Fuzz(func(t *testing.T, nonce, first, second []byte) {
		secret := make([]byte, 16)
		c, err := newCipher(cipherOptions{Cipher: "aes", Mode: "gcm", Key: secret, IV: nonce})
		if err != nil {
			return
		}
		got := slices.Concat(must(c.update(first)), must(c.update(second)), c.(aead).tag())
		whole := must(cipher.NewGCMWithNonceSize(must(aes.NewCipher(secret)), len(nonce)))
		if want := whole.Seal(nil, nonce, slices.Concat(first, second), nil); !bytes.Equal(got, want) {
			t.Errorf("got %x, want %x", got, want)
		}
	})
}
