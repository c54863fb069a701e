package crypto

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"math/big"
	"slices"
)

// The lengths of a PSS salt that aren't counts, as OpenSSL numbers them.
const (
	saltOfDigest  = -1
	saltOfAnySize = -2
)

// ripemd160Info is the DigestInfo that OpenSSL signs, up to the digest. Go's has another OID.
const ripemd160Info = "\x30\x21\x30\x09\x06\x05\x2b\x24\x03\x02\x01\x05\x00\x04\x14"

// A scheme says how to sign. Each kind of key reads only the fields that concern it.
type scheme struct {
	// Hash made the digest that is signed. Ed25519 has none, and signs the message itself.
	Hash       string `json:"hash"`
	PSS        bool   `json:"pss"`
	SaltLength int    `json:"saltLength"`
	// P1363 has ECDSA's two numbers side by side, and not in DER.
	P1363 bool `json:"p1363"`
}

func sign(k *key, s scheme, input []byte) ([]byte, error) {
	switch private := k.private.(type) {
	case ed25519.PrivateKey:
		return ed25519.Sign(private, input), nil
	case *rsa.PrivateKey:
		options, input, err := s.forRSA(input)
		if err != nil {
			return nil, err
		}
		return private.Sign(rand.Reader, input, options)
	case *ecdsa.PrivateKey:
		if !s.P1363 {
			return ecdsa.SignASN1(rand.Reader, private, input)
		}
		r, s, err := ecdsa.Sign(rand.Reader, private, input)
		if err != nil {
			return nil, err
		}
		size := coordinateSize(private.Curve)
		return slices.Concat(fit(r.Bytes(), size), fit(s.Bytes(), size)), nil
	}
	return nil, errWrongKind()
}

func verify(k *key, s scheme, input, signature []byte) (bool, error) {
	switch public := k.public.(type) {
	case ed25519.PublicKey:
		return ed25519.Verify(public, input, signature), nil
	case *rsa.PublicKey:
		options, input, err := s.forRSA(input)
		if err != nil {
			return false, err
		}
		if pss, ok := options.(*rsa.PSSOptions); ok {
			return rsa.VerifyPSS(public, pss.Hash, input, signature, pss) == nil, nil
		}
		return rsa.VerifyPKCS1v15(public, options.HashFunc(), input, signature) == nil, nil
	case *ecdsa.PublicKey:
		if !s.P1363 {
			return ecdsa.VerifyASN1(public, input, signature), nil
		}
		size := coordinateSize(public.Curve)
		if len(signature) != 2*size {
			return false, nil
		}
		return ecdsa.Verify(public, input, new(big.Int).SetBytes(signature[:size]), new(big.Int).SetBytes(signature[size:])), nil
	}
	return false, errWrongKind()
}

// forRSA gives the options and the input that package rsa needs for a digest.
func (s scheme) forRSA(digest []byte) (crypto.SignerOpts, []byte, error) {
	algorithm, err := findHash(s.Hash)
	switch {
	case err != nil:
		return nil, nil, err
	case !s.PSS && algorithm == crypto.RIPEMD160:
		return crypto.Hash(0), append([]byte(ripemd160Info), digest...), nil
	case !s.PSS:
		return algorithm, digest, nil
	case s.SaltLength == 0: // to Go, that means any length
		return nil, nil, unsupported("RSA-PSS with a saltLength of 0")
	}
	options := &rsa.PSSOptions{Hash: algorithm, SaltLength: s.SaltLength}
	if s.SaltLength == saltOfDigest {
		options.SaltLength = rsa.PSSSaltLengthEqualsHash
	} else if s.SaltLength <= saltOfAnySize {
		options.SaltLength = rsa.PSSSaltLengthAuto
	}
	return options, digest, nil
}
