package crypto

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/subtle"
	"fmt"
)

// A crypter encrypts or decrypts one message, piece by piece.
type crypter interface {
	update(data []byte) ([]byte, error)
	finish() ([]byte, error)
}

type cipherOptions struct {
	// Cipher is aes, des-ede3 or chacha20.
	Cipher string `json:"cipher"`
	// Mode is cbc, ecb, ctr, cfb, ofb, gcm or wrap. ChaCha20 always comes with Poly1305.
	Mode    string `json:"mode"`
	Key     []byte `json:"key"`
	IV      []byte `json:"iv"`
	Decrypt bool   `json:"decrypt"`
	// CounterBits is how many of the IV's low bits count the blocks in mode ctr.
	CounterBits int `json:"counterBits"`
}

func newCipher(options cipherOptions) (crypter, error) {
	options.IV = bytes.Clone(options.IV)
	if options.Cipher == "chacha20" {
		return newChaCha(options)
	}
	newBlock := aes.NewCipher
	if options.Cipher == "des-ede3" {
		newBlock = des.NewTripleDESCipher
	}
	block, err := newBlock(options.Key)
	if err != nil {
		return nil, err
	}
	switch options.Mode {
	case "gcm":
		return newGCM(block, options)
	case "wrap":
		return &keyWrap{block, options.IV, options.Decrypt}, nil
	case "ecb":
		return &blockCrypter{mode: ecb{block, options.Decrypt}, decrypt: options.Decrypt, padded: true}, nil
	}
	if len(options.IV) != block.BlockSize() {
		return nil, fmt.Errorf("the IV must have %d bytes", block.BlockSize())
	}
	return newChained(block, options)
}

// newChained gives one of the modes whose IV is a block.
//
//nolint:staticcheck // CFB and OFB are deprecated, and data that is in them must still be read
func newChained(block cipher.Block, options cipherOptions) (crypter, error) {
	switch iv := options.IV; {
	case options.Mode == "cbc" && options.Decrypt:
		return &blockCrypter{mode: cipher.NewCBCDecrypter(block, iv), decrypt: true, padded: true}, nil
	case options.Mode == "cbc":
		return &blockCrypter{mode: cipher.NewCBCEncrypter(block, iv), padded: true}, nil
	case options.Mode == "cfb" && options.Decrypt:
		return &streamCrypter{cipher.NewCFBDecrypter(block, iv)}, nil
	case options.Mode == "cfb":
		return &streamCrypter{cipher.NewCFBEncrypter(block, iv)}, nil
	case options.Mode == "ofb":
		return &streamCrypter{cipher.NewOFB(block, iv)}, nil
	case options.Mode == "ctr":
		return &streamCrypter{newCounter(block, iv, options.CounterBits)}, nil
	}
	return nil, unsupported("the cipher mode %s", options.Mode)
}

type streamCrypter struct{ stream cipher.Stream }

func (c *streamCrypter) update(data []byte) ([]byte, error) {
	out := make([]byte, len(data))
	c.stream.XORKeyStream(out, data)
	return out, nil
}

func (*streamCrypter) finish() ([]byte, error) { return nil, nil }

// A blockCrypter works in whole blocks, and pads as PKCS #7 says unless it is told not to.
type blockCrypter struct {
	mode    cipher.BlockMode
	decrypt bool
	padded  bool
	pending []byte
}

func (c *blockCrypter) update(data []byte) ([]byte, error) {
	all := append(c.pending, data...)
	size := c.mode.BlockSize()
	ready := len(all) - len(all)%size
	if c.decrypt && c.padded && ready == len(all) && ready > 0 {
		ready -= size // it may be the last block, which has the padding
	}
	c.pending = bytes.Clone(all[ready:])
	c.mode.CryptBlocks(all[:ready], all[:ready])
	return all[:ready], nil
}

func (c *blockCrypter) finish() ([]byte, error) {
	last, size := c.pending, c.mode.BlockSize()
	c.pending = nil
	if c.padded && !c.decrypt {
		missing := size - len(last)
		last = append(last, bytes.Repeat([]byte{byte(missing)}, missing)...)
	}
	if len(last)%size != 0 || c.padded && len(last) == 0 {
		return nil, failure("ERR_OSSL_WRONG_FINAL_BLOCK_LENGTH", "wrong final block length")
	}
	c.mode.CryptBlocks(last, last)
	if c.padded && c.decrypt {
		return unpad(last)
	}
	return last, nil
}

// unpad takes the same time wherever the padding is wrong.
func unpad(block []byte) ([]byte, error) {
	count := block[len(block)-1]
	start := len(block) - int(count)
	good := subtle.ConstantTimeLessOrEq(1, int(count)) & subtle.ConstantTimeLessOrEq(int(count), len(block))
	for i, b := range block {
		isPadding := subtle.ConstantTimeLessOrEq(len(block), i+int(count))
		good &= subtle.ConstantTimeSelect(isPadding, subtle.ConstantTimeByteEq(b, count), 1)
	}
	if good == 0 {
		return nil, failure("ERR_OSSL_BAD_DECRYPT", "bad decrypt")
	}
	return block[:start], nil
}

// ecb is the mode that Go leaves out: each block on its own.
type ecb struct {
	cipher.Block
	decrypt bool
}

func (m ecb) CryptBlocks(dst, src []byte) {
	crypt := m.Encrypt
	if m.decrypt {
		crypt = m.Decrypt
	}
	for i := 0; i < len(src); i += m.BlockSize() {
		crypt(dst[i:], src[i:])
	}
}
