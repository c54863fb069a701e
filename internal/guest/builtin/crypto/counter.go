package crypto

import (
	"crypto/cipher"
	"math"
	"math/big"
)

// A counter is CTR mode in which only the low bits of the block count, and wrap without a carry into the rest.
// Go's own counts with the whole block.
type counter struct {
	stream cipher.Stream
	// untilWrap is how many bytes the stream may still give.
	untilWrap int64
	wrapped   func() cipher.Stream
}

// newCounter gives a stream that is good for 2^bits blocks.
func newCounter(block cipher.Block, iv []byte, bits int) cipher.Stream {
	start := new(big.Int).SetBytes(iv)
	period := new(big.Int).Lsh(big.NewInt(1), uint(bits))
	count := new(big.Int).Mod(start, period)
	zeroed := start.Sub(start, count).FillBytes(make([]byte, len(iv)))

	left := period.Sub(period, count)
	left.Mul(left, big.NewInt(int64(block.BlockSize())))
	if !left.IsInt64() {
		return cipher.NewCTR(block, iv)
	}
	return &counter{cipher.NewCTR(block, iv), left.Int64(), func() cipher.Stream { return cipher.NewCTR(block, zeroed) }}
}

func (c *counter) XORKeyStream(dst, src []byte) {
	if n := c.untilWrap; int64(len(src)) > n {
		c.stream.XORKeyStream(dst[:n], src[:n])
		dst, src = dst[n:], src[n:]
		c.stream, c.untilWrap = c.wrapped(), math.MaxInt64
	}
	c.stream.XORKeyStream(dst, src)
	c.untilWrap -= int64(len(src))
}
