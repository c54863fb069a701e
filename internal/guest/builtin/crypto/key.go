package crypto

import (
	"crypto"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"slices"
)

// The sizes of RSA keys, in bits. Go refuses to use smaller ones, and OpenSSL larger ones.
const (
	minRSABits = 1024
	maxRSABits = 16384
)

// A key is a public key or a pair, in the types of package x509.
type key struct {
	public  crypto.PublicKey
	private crypto.PrivateKey // nil in a public key
}

// keyKind says what a key is, or is to be.
type keyKind struct {
	// Kind is rsa, ec, ed25519 or x25519.
	Kind string `json:"kind"`
	// Curve is NIST's name for it, such as P-256. Only ec has one.
	Curve    string `json:"curve,omitempty"`
	Bits     int    `json:"bits,omitempty"`
	Exponent int    `json:"exponent,omitempty"`
}

// keyInfo is a key as JavaScript gets it.
type keyInfo struct {
	keyKind
	Handle *key `json:"handle"`
	// Type is public or private.
	Type string `json:"type"`
}

// describe takes a public or a private key.
func describe(value any) (keyInfo, error) {
	k := &key{public: value}
	info := keyInfo{Handle: k, Type: "public"}
	if private, ok := value.(interface{ Public() crypto.PublicKey }); ok {
		k.public, k.private, info.Type = private.Public(), value, "private"
	}
	switch public := k.public.(type) {
	case *rsa.PublicKey:
		info.keyKind = keyKind{Kind: "rsa", Bits: public.N.BitLen(), Exponent: public.E}
		return info, checkRSABits(info.Bits)
	case *ecdsa.PublicKey:
		info.keyKind = keyKind{Kind: "ec", Curve: public.Params().Name}
	case ed25519.PublicKey:
		info.Kind = "ed25519"
	case *ecdh.PublicKey: // package x509 uses it for no other curve
		info.Kind = "x25519"
	default:
		return info, unsupported("keys other than RSA, EC, Ed25519 and X25519")
	}
	return info, nil
}

// described is describe for the results of a function that may fail.
func described[K any](value K, err error) (keyInfo, error) {
	if err != nil {
		return keyInfo{}, err
	}
	return describe(value)
}

func checkRSABits(bits int) error {
	if bits < minRSABits || bits > maxRSABits {
		return unsupported("RSA keys of %d bits: it takes from %d to %d", bits, minRSABits, maxRSABits)
	}
	return nil
}

func findCurve(name string) (elliptic.Curve, error) {
	switch name {
	case "P-224":
		return elliptic.P224(), nil
	case "P-256":
		return elliptic.P256(), nil
	case "P-384":
		return elliptic.P384(), nil
	case "P-521":
		return elliptic.P521(), nil
	}
	return nil, unsupported("the curve %s", name)
}

func generateKey(kind keyKind) (keyInfo, error) {
	switch kind.Kind {
	case "rsa":
		if err := checkRSABits(kind.Bits); err != nil {
			return keyInfo{}, err
		}
		if kind.Exponent != 65537 {
			return keyInfo{}, unsupported("new RSA keys whose public exponent is not 65537")
		}
		return described(rsa.GenerateKey(rand.Reader, kind.Bits))
	case "ec":
		curve, err := findCurve(kind.Curve)
		if err != nil {
			return keyInfo{}, err
		}
		return described(ecdsa.GenerateKey(curve, rand.Reader))
	case "ed25519":
		_, private, err := ed25519.GenerateKey(rand.Reader)
		return described(private, err)
	case "x25519":
		return described(ecdh.X25519().GenerateKey(rand.Reader))
	}
	return keyInfo{}, unsupported("%s keys", kind.Kind)
}

func (k *key) publicHalf() (keyInfo, error) { return describe(k.public) }

// equal compares the public halves, which decide the private ones.
func (k *key) equal(other *key) bool {
	return k.public.(interface{ Equal(crypto.PublicKey) bool }).Equal(other.public)
}

// importPoint reads a public key of any kind but RSA, in its raw form. A point of ec may be compressed.
func importPoint(kind keyKind, data []byte) (keyInfo, error) {
	switch kind.Kind {
	case "ed25519":
		if len(data) != ed25519.PublicKeySize {
			return keyInfo{}, errors.New("an Ed25519 key must have 32 bytes")
		}
		return describe(ed25519.PublicKey(slices.Clone(data)))
	case "x25519":
		return described(ecdh.X25519().NewPublicKey(data))
	}
	curve, err := findCurve(kind.Curve)
	if err != nil {
		return keyInfo{}, err
	}
	if x, y := elliptic.UnmarshalCompressed(curve, data); x != nil {
		size := coordinateSize(curve)
		data = slices.Concat([]byte{uncompressed}, x.FillBytes(make([]byte, size)), y.FillBytes(make([]byte, size)))
	}
	return described(ecdsa.ParseUncompressedPublicKey(curve, data))
}

// uncompressed starts a point that has both its coordinates.
const uncompressed = 4

func coordinateSize(curve elliptic.Curve) int { return (curve.Params().BitSize + 7) / 8 }

// importScalar reads a private key of any kind but RSA, in its raw form.
func importScalar(kind keyKind, data []byte) (keyInfo, error) {
	switch kind.Kind {
	case "ed25519":
		if len(data) != ed25519.SeedSize {
			return keyInfo{}, errors.New("an Ed25519 key must have 32 bytes")
		}
		return describe(ed25519.NewKeyFromSeed(data))
	case "x25519":
		return described(ecdh.X25519().NewPrivateKey(data))
	}
	curve, err := findCurve(kind.Curve)
	if err != nil {
		return keyInfo{}, err
	}
	return described(ecdsa.ParseRawPrivateKey(curve, fit(data, coordinateSize(curve))))
}

// fit adds or removes zeros at the start of a big-endian number, until it has size bytes if it can.
func fit(number []byte, size int) []byte {
	for len(number) > size && number[0] == 0 {
		number = number[1:]
	}
	return append(make([]byte, max(size-len(number), 0)), number...)
}

func (k *key) point() ([]byte, error) {
	switch public := k.public.(type) {
	case *ecdsa.PublicKey:
		return public.Bytes()
	case ed25519.PublicKey:
		return public, nil
	case *ecdh.PublicKey:
		return public.Bytes(), nil
	}
	return nil, errors.New("the key has no raw form")
}

func (k *key) scalar() ([]byte, error) {
	switch private := k.private.(type) {
	case *ecdsa.PrivateKey:
		return private.Bytes()
	case ed25519.PrivateKey:
		return private.Seed(), nil
	case *ecdh.PrivateKey:
		return private.Bytes(), nil
	}
	return nil, errors.New("the key has no raw form")
}

// agree gives the Diffie-Hellman secret of two keys on one curve.
func agree(ours, theirs *key) ([]byte, error) {
	private, err := forAgreement[*ecdh.PrivateKey](ours.private)
	if err != nil {
		return nil, err
	}
	public, err := forAgreement[*ecdh.PublicKey](theirs.public)
	if err != nil {
		return nil, err
	}
	return private.ECDH(public)
}

// forAgreement gives half of a key in its type of package ecdh.
func forAgreement[K any](half any) (converted K, err error) {
	switch half := half.(type) {
	case K:
		return half, nil
	case interface{ ECDH() (K, error) }:
		if converted, err = half.ECDH(); err != nil {
			err = unsupported("ECDH on the curve P-224")
		}
		return converted, err
	}
	return converted, errWrongKind()
}

func errWrongKind() error {
	return failure("ERR_OSSL_EVP_OPERATION_NOT_SUPPORTED_FOR_THIS_KEYTYPE", "operation not supported for this keytype")
}
