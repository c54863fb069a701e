package crypto

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"

	"golang.org/x/crypto/chacha20"
	"golang.org/x/crypto/poly1305" //nolint:staticcheck // see chaChaPoly
)

// An aead gives its output as the input comes, as Node does, while Go's take only whole messages.
type aead interface {
	crypter
	addData(data []byte) error
	// tag may be called once, at the end. To decrypt, JavaScript compares the tags, which allows for short ones.
	tag() []byte
}

func errLateData() error { return errors.New("additional data must come before the message") }

// gcm runs the key stream itself, keeps the plaintext, and has Go seal that for the tag.
type gcm struct {
	streamCrypter
	whole      cipher.AEAD
	nonce      []byte
	decrypt    bool
	additional []byte
	plaintext  []byte
}

func newGCM(block cipher.Block, options cipherOptions) (crypter, error) {
	whole, err := cipher.NewGCMWithNonceSize(block, len(options.IV))
	if err != nil {
		return nil, err
	}
	// Unless the nonce has 12 bytes, the first counter comes from a hash that Go keeps to itself. A block of
	// zeros, sealed, is that counter encrypted.
	first := whole.Seal(nil, options.IV, make([]byte, aes.BlockSize), nil)[:aes.BlockSize]
	block.Decrypt(first, first)
	return &gcm{streamCrypter: streamCrypter{newCounter(block, first, 32)}, whole: whole, nonce: options.IV, decrypt: options.Decrypt}, nil
}

func (c *gcm) addData(data []byte) error {
	if len(c.plaintext) > 0 {
		return errLateData()
	}
	c.additional = append(c.additional, data...)
	return nil
}

func (c *gcm) update(data []byte) ([]byte, error) {
	out, err := c.streamCrypter.update(data)
	if c.decrypt {
		data = out
	}
	c.plaintext = append(c.plaintext, data...)
	return out, err
}

func (c *gcm) tag() []byte {
	sealed := c.whole.Seal(c.plaintext[:0], c.nonce, c.plaintext, c.additional)
	c.plaintext = nil
	return sealed[len(sealed)-c.whole.Overhead():]
}

// chaChaPoly joins ChaCha20 and Poly1305 as RFC 8439 says. Package chacha20poly1305 would need the message kept,
// and imports x/sys/cpu, whose initialiser would add 25 µs to every start.
type chaChaPoly struct {
	streamCrypter
	mac     *poly1305.MAC
	decrypt bool
	// The bytes that the MAC has had of each part.
	additional, ciphertext int
}

func newChaCha(options cipherOptions) (crypter, error) {
	stream, err := chacha20.NewUnauthenticatedCipher(options.Key, options.IV)
	if err != nil {
		return nil, err
	}
	var macKey [32]byte
	stream.XORKeyStream(macKey[:], macKey[:])
	stream.SetCounter(1)
	return &chaChaPoly{streamCrypter: streamCrypter{stream}, mac: poly1305.New(&macKey), decrypt: options.Decrypt}, nil
}

func (c *chaChaPoly) addData(data []byte) error {
	if c.ciphertext > 0 {
		return errLateData()
	}
	write(c.mac, data)
	c.additional += len(data)
	return nil
}

func (c *chaChaPoly) update(data []byte) ([]byte, error) {
	out, err := c.streamCrypter.update(data)
	if !c.decrypt {
		data = out
	}
	if c.ciphertext == 0 && len(data) > 0 {
		c.pad(c.additional)
	}
	write(c.mac, data)
	c.ciphertext += len(data)
	return out, err
}

func (c *chaChaPoly) tag() []byte {
	if c.ciphertext == 0 {
		c.pad(c.additional)
	}
	c.pad(c.ciphertext)
	for _, length := range [...]int{c.additional, c.ciphertext} {
		write(c.mac, binary.LittleEndian.AppendUint64(nil, uint64(length)))
	}
	return c.mac.Sum(nil)
}

// pad ends a part of that length with zeros, up to a multiple of 16 bytes.
func (c *chaChaPoly) pad(length int) { write(c.mac, make([]byte, -length&15)) }
