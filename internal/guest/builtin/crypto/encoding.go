package crypto

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"strings"
)

// A keyEncoding says how an asymmetric key is written.
type keyEncoding struct {
	// Format is pem or der.
	Format string `json:"format"`
	// Type is spki, pkcs1, pkcs8 or sec1. When PEM is read, its label tells instead.
	Type string `json:"type"`
	// Private asks a reader for a private key. Otherwise it takes any key, and gives the public half.
	Private bool `json:"private"`
	// Cipher, such as aes-256-cbc, asks a writer to encrypt.
	Cipher     string `json:"cipher"`
	Passphrase []byte `json:"passphrase"`
}

// The labels of PEM.
const (
	labelSPKI        = "PUBLIC KEY"
	labelRSAPublic   = "RSA PUBLIC KEY"
	labelRSAPrivate  = "RSA PRIVATE KEY"
	labelSEC1        = "EC PRIVATE KEY"
	labelPKCS8       = "PRIVATE KEY"
	labelEncrypted   = "ENCRYPTED PRIVATE KEY"
	labelCertificate = "CERTIFICATE"
)

func parseKey(data []byte, encoding keyEncoding) (keyInfo, error) {
	data = bytes.Clone(data) // a parsed key may point into it
	var block *pem.Block
	if encoding.Format == "der" {
		block = &pem.Block{Type: labelOfDER(data, encoding), Bytes: data}
	} else if block = findKeyBlock(data, encoding); block == nil {
		return keyInfo{}, failure("ERR_OSSL_UNSUPPORTED", "the data has no key of that type in PEM")
	}
	if err := decryptBlock(block, encoding.Passphrase); err != nil {
		return keyInfo{}, err
	}
	value, err := parseBlock(block)
	if err != nil {
		return keyInfo{}, whyUnreadable(block.Bytes, err)
	}
	info, err := describe(value)
	if err != nil || encoding.Private {
		return info, err
	}
	return info.Handle.publicHalf()
}

func labelOfDER(der []byte, encoding keyEncoding) string {
	switch encoding.Type {
	case "spki":
		return labelSPKI
	case "sec1":
		return labelSEC1
	case "pkcs1":
		var numbers []asn1.RawValue
		if _, err := asn1.Unmarshal(der, &numbers); err == nil && len(numbers) == 2 && !encoding.Private {
			return labelRSAPublic
		}
		return labelRSAPrivate
	}
	if _, err := asn1.Unmarshal(der, new(encryptedKey)); err == nil {
		return labelEncrypted
	}
	return labelPKCS8
}

// findKeyBlock passes over what can't be the key, such as EC PARAMETERS.
func findKeyBlock(data []byte, encoding keyEncoding) *pem.Block {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	for {
		var block *pem.Block
		if block, data = pem.Decode(data); block == nil {
			return nil
		}
		switch block.Type {
		case labelRSAPrivate, labelSEC1, labelPKCS8, labelEncrypted:
			return block
		case labelSPKI, labelRSAPublic, labelCertificate:
			if !encoding.Private {
				return block
			}
		}
	}
}

// parseBlock, like OpenSSL, takes a private key in any of its forms whatever the label says.
func parseBlock(block *pem.Block) (any, error) {
	switch block.Type {
	case labelSPKI:
		return parseSPKI(block.Bytes)
	case labelRSAPublic:
		return x509.ParsePKCS1PublicKey(block.Bytes)
	case labelCertificate:
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		return parseSPKI(certificate.RawSubjectPublicKeyInfo)
	}
	if private, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
		return private, nil
	}
	if private, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
		return private, nil
	}
	return x509.ParsePKCS8PrivateKey(block.Bytes)
}

// parseSPKI also takes a compressed point, which package x509 doesn't.
func parseSPKI(der []byte) (any, error) {
	var spki struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	if _, err := asn1.Unmarshal(der, &spki); err != nil {
		return nil, errors.New("it is not a SubjectPublicKeyInfo")
	}
	curve := curveOfOID(spki.Algorithm.Parameters.Bytes)
	if curve == "" {
		return x509.ParsePKIXPublicKey(der)
	}
	info, err := importPoint(keyKind{Kind: "ec", Curve: curve}, spki.Key.Bytes)
	if err != nil {
		return nil, err
	}
	return info.Handle.public, nil
}

func curveOfOID(encoded []byte) string {
	switch string(encoded) {
	case "\x2a\x86\x48\xce\x3d\x03\x01\x07":
		return "P-256"
	case "\x2b\x81\x04\x00\x22":
		return "P-384"
	case "\x2b\x81\x04\x00\x23":
		return "P-521"
	}
	return ""
}

// whyUnreadable tells a sound key of a kind that Go lacks, known by an OID near its start, from a damaged one.
func whyUnreadable(der []byte, err error) error {
	for _, kind := range [...]struct{ oid, name string }{
		{"\x06\x05\x2b\x81\x04\x00\x0a", "the curve secp256k1"},
		{"\x06\x09\x2b\x24\x03\x03\x02\x08\x01\x01", "the Brainpool curves"},
		{"\x06\x03\x2b\x65\x71", "Ed448 keys"},
		{"\x06\x03\x2b\x65\x6f", "X448 keys"},
		{"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0a", "keys of the type rsa-pss"},
		{"\x06\x07\x2a\x86\x48\xce\x38\x04\x01", "DSA keys"},
		{"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x03\x01", "DH keys"},
	} {
		if bytes.Contains(der, []byte(kind.oid)) {
			return unsupported("%s", kind.name)
		}
	}
	if _, ok := errors.AsType[asn1.StructuralError](err); ok {
		err = errors.New("it is not of the type that was asked for") // Go's message is a dump of its parser's state
	}
	return failure("ERR_OSSL_UNSUPPORTED", "the key can't be read: %v", err)
}

func marshalKey(k *key, encoding keyEncoding) ([]byte, error) {
	block, err := marshalBlock(k, encoding.Type)
	if err == nil && encoding.Cipher != "" {
		block, err = encryptBlock(block, strings.ToLower(encoding.Cipher), encoding.Passphrase)
	}
	switch {
	case err != nil:
		return nil, err
	case encoding.Format == "pem":
		return pem.EncodeToMemory(block), nil
	}
	return block.Bytes, nil
}

// marshalBlock trusts JavaScript to ask for a type that suits the key.
func marshalBlock(k *key, keyType string) (*pem.Block, error) {
	var block pem.Block
	var err error
	switch {
	case keyType == "spki":
		block.Type = labelSPKI
		block.Bytes, err = x509.MarshalPKIXPublicKey(k.public)
	case keyType == "pkcs8":
		block.Type = labelPKCS8
		block.Bytes, err = x509.MarshalPKCS8PrivateKey(k.private)
	case keyType == "sec1":
		block.Type = labelSEC1
		block.Bytes, err = x509.MarshalECPrivateKey(k.private.(*ecdsa.PrivateKey))
	case k.private == nil:
		block.Type, block.Bytes = labelRSAPublic, x509.MarshalPKCS1PublicKey(k.public.(*rsa.PublicKey))
	default:
		block.Type, block.Bytes = labelRSAPrivate, x509.MarshalPKCS1PrivateKey(k.private.(*rsa.PrivateKey))
	}
	return &block, err
}

func randomBytes(length int) []byte {
	data := make([]byte, length)
	_, _ = rand.Read(data) // it never fails
	return data
}
