package crypto

import (
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"slices"
)

// keyWrap is AES Key Wrap, of RFC 3394. As in OpenSSL, each update is a whole message.
type keyWrap struct {
	block  cipher.Block
	iv     []byte
	unwrap bool
}

const (
	wrapWord   = 8
	wrapPasses = 6
)

func (w *keyWrap) update(data []byte) ([]byte, error) {
	if !w.unwrap {
		data = slices.Concat(w.iv, data)
	}
	if len(data)%wrapWord != 0 || len(data) < 3*wrapWord {
		return nil, errors.New("a key to wrap must have a multiple of 8 bytes, and at least 16")
	}
	if !w.unwrap {
		w.forward(data[:wrapWord], data[wrapWord:])
		return data, nil
	}
	data = slices.Clone(data)
	w.backward(data[:wrapWord], data[wrapWord:])
	if subtle.ConstantTimeCompare(data[:wrapWord], w.iv) == 0 {
		return nil, errors.New("the wrapped key is damaged, or was wrapped with another key")
	}
	return data[wrapWord:], nil
}

func (*keyWrap) finish() ([]byte, error) { return nil, nil }

func (w *keyWrap) forward(check, words []byte) {
	count := len(words) / wrapWord
	for step := range wrapPasses * count {
		cryptHalves(w.block.Encrypt, check, words[step%count*wrapWord:][:wrapWord])
		mixStep(check, step)
	}
}

func (w *keyWrap) backward(check, words []byte) {
	count := len(words) / wrapWord
	for step := wrapPasses*count - 1; step >= 0; step-- {
		mixStep(check, step)
		cryptHalves(w.block.Decrypt, check, words[step%count*wrapWord:][:wrapWord])
	}
}

// cryptHalves works in place on a block whose halves lie apart.
func cryptHalves(crypt func(dst, src []byte), high, low []byte) {
	block := slices.Concat(high, low)
	crypt(block, block)
	copy(high, block)
	copy(low, block[wrapWord:])
}

func mixStep(check []byte, step int) {
	binary.BigEndian.PutUint64(check, binary.BigEndian.Uint64(check)^uint64(step+1))
}
