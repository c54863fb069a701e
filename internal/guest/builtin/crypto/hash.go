package crypto

import (
	"crypto"
	"crypto/hmac"
	_ "crypto/md5" // each of these makes its crypto.Hash available
	_ "crypto/sha1"
	_ "crypto/sha256"
	"crypto/sha3"
	_ "crypto/sha512"
	"hash"
	"io"
	"reflect"
	"strings"

	_ "golang.org/x/crypto/ripemd160" //nolint:staticcheck // Node has it, and Bitcoin's addresses need it
)

// findHash takes the spellings of OpenSSL and of Web Crypto, in any case.
func findHash(name string) (crypto.Hash, error) {
	short := strings.ToLower(name)
	for _, prefix := range [...]string{"rsa-", "ssl3-", "id-rsassa-pkcs1-v1_5-with-"} {
		short = strings.TrimPrefix(short, prefix)
	}
	for _, suffix := range [...]string{"withrsaencryption", "withrsa"} {
		short = strings.TrimSuffix(short, suffix)
	}
	switch short {
	case "md5":
		return crypto.MD5, nil
	case "sha1", "sha-1", "sha1-2":
		return crypto.SHA1, nil
	case "sha224", "sha-224", "sha2-224":
		return crypto.SHA224, nil
	case "sha256", "sha-256", "sha2-256":
		return crypto.SHA256, nil
	case "sha384", "sha-384", "sha2-384":
		return crypto.SHA384, nil
	case "sha512", "sha-512", "sha2-512":
		return crypto.SHA512, nil
	case "sha512-224", "sha512/224", "sha-512/224", "sha2-512/224":
		return crypto.SHA512_224, nil
	case "sha512-256", "sha512/256", "sha-512/256", "sha2-512/256":
		return crypto.SHA512_256, nil
	case "sha3-224":
		return crypto.SHA3_224, nil
	case "sha3-256":
		return crypto.SHA3_256, nil
	case "sha3-384":
		return crypto.SHA3_384, nil
	case "sha3-512":
		return crypto.SHA3_512, nil
	case "ripemd160", "ripemd-160", "ripemd", "rmd160":
		return crypto.RIPEMD160, nil
	case "blake2b512", "blake2s256", "md5-sha1", "sm3":
		return 0, unsupported("the digest %s", name)
	}
	return 0, typeError("ERR_CRYPTO_INVALID_DIGEST", "Invalid digest: %s", name)
}

func hashSize(name string) (int, error) {
	algorithm, err := findHash(name)
	if err != nil {
		return 0, err
	}
	return algorithm.Size(), nil
}

// newHash gives a hash.Hash, or a *sha3.SHAKE.
func newHash(name string) (io.Writer, error) {
	switch strings.ToLower(name) {
	case "shake128", "shake-128":
		return sha3.NewSHAKE128(), nil
	case "shake256", "shake-256":
		return sha3.NewSHAKE256(), nil
	}
	algorithm, err := findHash(name)
	if err != nil {
		return nil, err
	}
	return algorithm.New(), nil
}

func newHMAC(name string, secret []byte) (io.Writer, error) {
	algorithm, err := findHash(name)
	if err != nil {
		return nil, err
	}
	return hmac.New(algorithm.New, secret), nil
}

// cloneHash is not for an HMAC.
func cloneHash(state io.Writer) (io.Writer, error) {
	if cloner, ok := state.(hash.Cloner); ok {
		return cloner.Clone()
	}
	// RIPEMD-160 and SHAKE have no Clone. Each is a pointer to a struct that shares nothing that changes.
	original := reflect.ValueOf(state).Elem()
	clone := reflect.New(original.Type())
	clone.Elem().Set(original)
	return clone.Interface().(io.Writer), nil
}

func write(state io.Writer, data []byte) { _, _ = state.Write(data) } // a hash never fails

// writeText goes piece by piece, so that a long text is not copied whole once more.
func writeText(state io.Writer, text string) {
	piece := make([]byte, min(len(text), 32<<10))
	for text != "" {
		n := copy(piece, text)
		write(state, piece[:n])
		text = text[n:]
	}
}

// sum leaves the state as it is. The length counts only for SHAKE, where -1 asks for OpenSSL's default.
func sum(state io.Writer, length int) []byte {
	shake, ok := state.(*sha3.SHAKE)
	if !ok {
		return state.(hash.Hash).Sum(nil)
	}
	if length < 0 {
		const stateSize = 200
		length = (stateSize - shake.BlockSize()) / 2
	}
	out := make([]byte, length)
	spent := *shake
	_, _ = spent.Read(out) // it never fails
	return out
}

func digest(name string, data []byte) ([]byte, error) {
	state, err := newHash(name)
	if err != nil {
		return nil, err
	}
	write(state, data)
	return sum(state, -1), nil
}
