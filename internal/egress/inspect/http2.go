package inspect

import (
	"strings"

	"golang.org/x/net/http2/hpack"
)

const (
	frameHeader       = 9
	frameHeaders      = 1
	framePushPromise  = 5
	frameContinuation = 9

	flagEndHeaders = 0x04
	flagPadded     = 0x08
	flagPriority   = 0x20

	initialTable = 4096
	maxTable     = 64 << 10
)

// frames forwards HTTP/2, and checks the authority of each stream.
func (g *Guard) frames() error {
	if err := g.need(len(preface)); err != nil {
		return err
	}
	if string(g.buf[:len(preface)]) != preface {
		return malformed("the HTTP/2 preface is not valid")
	}
	if err := g.emit(len(preface)); err != nil {
		return err
	}
	var refusal error
	var unpacked int // bytes in this block of headers; a few on the wire can stand for many
	decoder := hpack.NewDecoder(initialTable, func(f hpack.HeaderField) {
		unpacked += int(f.Size())
		if unpacked > MaxHead {
			if refusal == nil {
				refusal = malformed("HTTP/2 headers are too long")
			}
			return
		}
		if g.Header != nil {
			g.Header(f.Value)
		}
		if refusal == nil && (f.Name == ":authority" || strings.EqualFold(f.Name, "host")) {
			refusal = g.checkAuthority(f.Value)
		}
	})
	decoder.SetAllowedMaxDynamicTableSize(maxTable)
	decoder.SetMaxStringLength(MaxHead)
	for {
		if err := g.need(frameHeader); err != nil {
			return err
		}
		size := frameHeader + number(g.buf[:3])
		switch g.buf[3] {
		case framePushPromise, frameContinuation:
			return malformed("an HTTP/2 frame is out of place")
		case frameHeaders:
			block, end, err := g.headerBlock()
			if err != nil {
				return err
			}
			if _, err := decoder.Write(block); err != nil || decoder.Close() != nil {
				return malformed("HTTP/2 headers cannot be decoded")
			}
			if refusal != nil {
				return refusal
			}
			size, unpacked = end, 0
		}
		if err := g.pass(int64(size)); err != nil {
			return err
		}
	}
}

// headerBlock joins the held HEADERS frame with its continuations, and returns the offset after them.
func (g *Guard) headerBlock() (block []byte, at int, err error) {
	for {
		start := at
		if err := g.need(start + frameHeader); err != nil {
			return nil, 0, err
		}
		at += frameHeader + number(g.buf[start:start+3])
		if err := g.need(at); err != nil {
			return nil, 0, err
		}
		kind, flags := g.buf[start+3], g.buf[start+4]
		bad := start > 0 && kind != frameContinuation
		c, padding := cursor{g.buf[start+frameHeader : at], &bad}, 0
		if kind == frameHeaders && flags&flagPadded != 0 {
			padding = number(c.take(1))
		}
		if kind == frameHeaders && flags&flagPriority != 0 {
			c.take(5)
		}
		if bad || padding > len(c.rest) {
			return nil, 0, malformed("an HTTP/2 frame is not valid")
		}
		block = append(block, c.rest[:len(c.rest)-padding]...)
		if flags&flagEndHeaders != 0 {
			return block, at, nil
		}
	}
}
