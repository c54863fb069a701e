package crypto

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"math/big"
)

// rsaPadding is OAEP, or PKCS #1 v1.5 if it has no hash.
type rsaPadding struct {
	Hash  string `json:"hash"`
	Label []byte `json:"label"`
}

func encryptRSA(k *key, padding rsaPadding, message []byte) ([]byte, error) {
	public, ok := k.public.(*rsa.PublicKey)
	if !ok {
		return nil, errWrongKind()
	}
	if padding.Hash == "" {
		return withSizeCode(rsa.EncryptPKCS1v15(rand.Reader, public, message)) //nolint:staticcheck // some services take no other
	}
	algorithm, err := findHash(padding.Hash)
	if err != nil {
		return nil, err
	}
	return withSizeCode(rsa.EncryptOAEP(algorithm.New(), rand.Reader, public, message, padding.Label))
}

// decryptRSA takes only OAEP. Node 20 also refuses PKCS #1 v1.5, whose failures help an attacker to decrypt.
func decryptRSA(k *key, padding rsaPadding, ciphertext []byte) ([]byte, error) {
	private, ok := k.private.(*rsa.PrivateKey)
	if !ok {
		return nil, errWrongKind()
	}
	algorithm, err := findHash(padding.Hash)
	if err != nil {
		return nil, err
	}
	message, err := rsa.DecryptOAEP(algorithm.New(), nil, private, ciphertext, padding.Label)
	if err != nil {
		return nil, failure("ERR_OSSL_RSA_OAEP_DECODING_ERROR", "oaep decoding error")
	}
	return message, nil
}

// signRawRSA is Node's privateEncrypt: a PKCS #1 v1.5 signature of the message itself.
func signRawRSA(k *key, message []byte) ([]byte, error) {
	private, ok := k.private.(*rsa.PrivateKey)
	if !ok {
		return nil, errWrongKind()
	}
	return withSizeCode(rsa.SignPKCS1v15(nil, private, 0, message))
}

// recoverRawRSA gives the message that signRawRSA signed. Nothing here is secret, so package big will do.
func recoverRawRSA(k *key, signature []byte) ([]byte, error) {
	public, ok := k.public.(*rsa.PublicKey)
	if !ok {
		return nil, errWrongKind()
	}
	padded := new(big.Int).Exp(new(big.Int).SetBytes(signature), big.NewInt(int64(public.E)), public.N).Bytes()
	_, message, _ := bytes.Cut(padded, []byte{0})
	if rsa.VerifyPKCS1v15(public, 0, message, signature) != nil {
		return nil, failure("ERR_OSSL_RSA_INVALID_PADDING", "invalid padding")
	}
	return message, nil
}

func withSizeCode(out []byte, err error) ([]byte, error) {
	if errors.Is(err, rsa.ErrMessageTooLong) {
		return nil, failure("ERR_OSSL_RSA_DATA_TOO_LARGE_FOR_KEY_SIZE", "data too large for key size")
	}
	return out, err
}
