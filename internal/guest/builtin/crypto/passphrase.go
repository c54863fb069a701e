package crypto

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// The structures of a key that is encrypted by PBES2, from RFC 5958 and RFC 8018.
type (
	encryptedKey struct {
		Scheme pkix.AlgorithmIdentifier
		Data   []byte
	}
	pbes2Parameters  struct{ Derivation, Encryption pkix.AlgorithmIdentifier }
	pbkdf2Parameters struct {
		Salt       []byte
		Iterations int
		KeyLength  int                      `asn1:"optional"`
		Function   pkix.AlgorithmIdentifier `asn1:"optional"`
	}
)

const (
	oidPBES2      = "1.2.840.113549.1.5.13"
	oidPBKDF2     = "1.2.840.113549.1.5.12"
	oidHMACSHA256 = "1.2.840.113549.2.9"
	// writtenIterations is OpenSSL's count, and so Node's.
	writtenIterations = 2048
)

// A keyCipher is a cipher, in CBC mode, that protects keys.
type keyCipher struct {
	name, oid, cipher string
	keySize, ivSize   int
	legacy            x509.PEMCipher
}

var keyCiphers = [...]keyCipher{
	{"aes-128-cbc", "2.16.840.1.101.3.4.1.2", "aes", 16, 16, x509.PEMCipherAES128},
	{"aes-192-cbc", "2.16.840.1.101.3.4.1.22", "aes", 24, 16, x509.PEMCipherAES192},
	{"aes-256-cbc", "2.16.840.1.101.3.4.1.42", "aes", 32, 16, x509.PEMCipherAES256},
	{"des-ede3-cbc", "1.2.840.113549.3.7", "des-ede3", 24, 8, x509.PEMCipher3DES},
}

// decryptBlock leaves a block alone unless it is encrypted, by PKCS #8 or in OpenSSL's older way.
//
//nolint:staticcheck // the older way is deprecated, and keys that are in it must still be read
func decryptBlock(block *pem.Block, passphrase []byte) (err error) {
	switch {
	case block.Type != labelEncrypted && !x509.IsEncryptedPEMBlock(block):
		return nil
	case passphrase == nil:
		return typeError("ERR_MISSING_PASSPHRASE", "Passphrase required for encrypted key")
	case block.Type == labelEncrypted:
		block.Bytes, err = decryptPKCS8(block.Bytes, passphrase)
	default:
		block.Bytes, err = x509.DecryptPEMBlock(block, passphrase)
	}
	if err != nil && !isUnsupported(err) {
		return failure("ERR_OSSL_BAD_DECRYPT", "bad decrypt: the passphrase is wrong, or the key is damaged")
	}
	return err
}

func decryptPKCS8(der, passphrase []byte) ([]byte, error) {
	var encrypted encryptedKey
	if _, err := asn1.Unmarshal(der, &encrypted); err != nil {
		return nil, err
	}
	var scheme pbes2Parameters
	if err := readParameters(encrypted.Scheme, oidPBES2, &scheme); err != nil {
		return nil, err
	}
	var derivation pbkdf2Parameters
	if err := readParameters(scheme.Derivation, oidPBKDF2, &derivation); err != nil {
		return nil, err
	}
	oid := scheme.Encryption.Algorithm.String()
	i := slices.IndexFunc(keyCiphers[:], func(c keyCipher) bool { return c.oid == oid })
	if i < 0 {
		return nil, unsupported("keys that are encrypted with the algorithm %s", oid)
	}
	options, err := keyCiphers[i].options(derivation, passphrase)
	if err != nil {
		return nil, err
	}
	options.IV, options.Decrypt = scheme.Encryption.Parameters.Bytes, true
	return cryptAll(options, encrypted.Data)
}

func readParameters(algorithm pkix.AlgorithmIdentifier, oid string, into any) error {
	if algorithm.Algorithm.String() != oid {
		return unsupported("keys that are encrypted with the algorithm %s", algorithm.Algorithm)
	}
	_, err := asn1.Unmarshal(algorithm.Parameters.FullBytes, into)
	return err
}

// options derives the cipher's key.
func (c keyCipher) options(derivation pbkdf2Parameters, passphrase []byte) (cipherOptions, error) {
	var hashName string
	switch oid := derivation.Function.Algorithm.String(); oid {
	case "", "1.2.840.113549.2.7":
		hashName = "sha1"
	case oidHMACSHA256:
		hashName = "sha256"
	case "1.2.840.113549.2.10":
		hashName = "sha384"
	case "1.2.840.113549.2.11":
		hashName = "sha512"
	default:
		return cipherOptions{}, unsupported("keys that are encrypted with the algorithm %s", oid)
	}
	secret, err := derivePBKDF2(hashName, passphrase, derivation.Salt, derivation.Iterations, c.keySize)
	return cipherOptions{Cipher: c.cipher, Mode: "cbc", Key: secret}, err
}

func cryptAll(options cipherOptions, data []byte) ([]byte, error) {
	c, err := newCipher(options)
	if err != nil {
		return nil, err
	}
	most, err := c.update(data)
	if err != nil {
		return nil, err
	}
	last, err := c.finish()
	return append(most, last...), err
}

func encryptBlock(block *pem.Block, cipherName string, passphrase []byte) (*pem.Block, error) {
	i := slices.IndexFunc(keyCiphers[:], func(c keyCipher) bool { return c.name == cipherName })
	if i < 0 {
		return nil, unsupported("keys that are encrypted with %s", cipherName)
	}
	if block.Type != labelPKCS8 {
		//nolint:staticcheck // PKCS #1 and SEC 1 have no other way
		return x509.EncryptPEMBlock(rand.Reader, block.Type, block.Bytes, passphrase, keyCiphers[i].legacy)
	}
	der, err := encryptPKCS8(block.Bytes, keyCiphers[i], passphrase)
	return &pem.Block{Type: labelEncrypted, Bytes: der}, err
}

func encryptPKCS8(der []byte, c keyCipher, passphrase []byte) ([]byte, error) {
	var w identifierWriter
	derivation := pbkdf2Parameters{Salt: randomBytes(16), Iterations: writtenIterations, Function: w.write(oidHMACSHA256, asn1.NullRawValue)}
	options, err := c.options(derivation, passphrase)
	if err != nil {
		return nil, err
	}
	options.IV = randomBytes(c.ivSize)
	data, err := cryptAll(options, der)
	scheme := w.write(oidPBES2, pbes2Parameters{w.write(oidPBKDF2, derivation), w.write(c.oid, options.IV)})
	if err := errors.Join(err, w.err); err != nil {
		return nil, err
	}
	return asn1.Marshal(encryptedKey{scheme, data})
}

// An identifierWriter makes algorithm identifiers, and remembers what went wrong.
type identifierWriter struct{ err error }

func (w *identifierWriter) write(oid string, parameters any) pkix.AlgorithmIdentifier {
	var identifier pkix.AlgorithmIdentifier
	for part := range strings.SplitSeq(oid, ".") {
		arc, _ := strconv.Atoi(part) // the OIDs are constants
		identifier.Algorithm = append(identifier.Algorithm, arc)
	}
	der, err := asn1.Marshal(parameters)
	identifier.Parameters.FullBytes, w.err = der, errors.Join(w.err, err)
	return identifier
}
