package crypto

import (
	"crypto/aes"
	"crypto/cipher"
	"errors"

	"golang.org/x/crypto/chacha20"
	"golang.org/x/crypto/chacha20poly1305"
)

// An aeadCrypter gives its output as the input comes, as Node does. Go's AEADs take only whole messages, so it runs
// their key stream itself, keeps the plaintext, and seals that for the tag. To decrypt, JavaScript compares the tags,
// which also allows for short ones.
type aeadCrypter struct {
	streamCrypter
	aead       cipher.AEAD
	nonce      []byte
	decrypt    bool
	additional []byte
	plaintext  []byte
}

func newGCM(block cipher.Block, options cipherOptions) (crypter, error) {
	aead, err := cipher.NewGCMWithNonceSize(block, len(options.IV))
	if err != nil {
		return nil, err
	}
	// Unless the nonce has 12 bytes, the first counter comes from a hash that Go keeps to itself. A block of
	// zeros, sealed, is that counter encrypted.
	first := aead.Seal(nil, options.IV, make([]byte, aes.BlockSize), nil)[:aes.BlockSize]
	block.Decrypt(first, first)
	stream := streamCrypter{newCounter(block, first, 32)}
	return &aeadCrypter{streamCrypter: stream, aead: aead, nonce: options.IV, decrypt: options.Decrypt}, nil
}

func newChaCha(options cipherOptions) (crypter, error) {
	aead, err := chacha20poly1305.New(options.Key)
	if err != nil {
		return nil, err
	}
	stream, err := chacha20.NewUnauthenticatedCipher(options.Key, options.IV)
	if err != nil {
		return nil, err
	}
	stream.SetCounter(1) // block 0 is Poly1305's key
	return &aeadCrypter{streamCrypter: streamCrypter{stream}, aead: aead, nonce: options.IV, decrypt: options.Decrypt}, nil
}

func (c *aeadCrypter) addData(data []byte) error {
	if len(c.plaintext) > 0 {
		return errors.New("additional data must come before the message")
	}
	c.additional = append(c.additional, data...)
	return nil
}

func (c *aeadCrypter) update(data []byte) ([]byte, error) {
	out, err := c.streamCrypter.update(data)
	if c.decrypt {
		data = out
	}
	c.plaintext = append(c.plaintext, data...)
	return out, err
}

// tag may be called once, at the end.
func (c *aeadCrypter) tag() []byte {
	sealed := c.aead.Seal(c.plaintext[:0], c.nonce, c.plaintext, c.additional)
	c.plaintext = nil
	return sealed[len(sealed)-c.aead.Overhead():]
}
