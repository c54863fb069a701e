package inspect

const (
	recordHeader     = 5
	recordCipherSpec = 20
	recordHandshake  = 22

	clientHello   = 1
	extServerName = 0
	extALPN       = 16
)

// readHello gathers a ClientHello from any number of records, and leaves them held.
func (g *Guard) readHello() (Opening, error) {
	var message []byte
	for at := 0; ; {
		if err := g.need(at + recordHeader); err != nil {
			return Opening{}, err
		}
		size := number(g.buf[at+3 : at+recordHeader])
		if g.buf[at] != recordHandshake || size == 0 {
			return Opening{}, malformed("TLS does not begin with a hello")
		}
		at += recordHeader + size
		if err := g.need(at); err != nil {
			return Opening{}, err
		}
		message = append(message, g.buf[at-size:at]...)
		if message[0] != clientHello {
			return Opening{}, malformed("TLS does not begin with a hello")
		}
		if len(message) >= 4 && len(message)-4 >= number(message[1:4]) {
			return parseHello(message[4 : 4+number(message[1:4])])
		}
	}
}

func parseHello(body []byte) (Opening, error) {
	hello := Opening{Protocol: TLS}
	var bad bool
	c := cursor{body, &bad}
	c.take(2 + 32) // version, random
	c.vector(1)    // session
	c.vector(2)    // cipher suites
	c.vector(1)    // compression
	if !c.more() && !bad {
		return hello, nil
	}
	for extensions := c.vector(2); extensions.more(); {
		kind, data := number(extensions.take(2)), extensions.vector(2)
		switch kind {
		case extServerName:
			// Servers differ on which of several names counts.
			names := data.vector(2)
			nameType, name := number(names.take(1)), names.vector(2).rest
			bad = bad || nameType != 0 || len(name) == 0 || names.more() || data.more() || hello.ServerName != ""
			hello.ServerName = string(name)
		case extALPN:
			for list := data.vector(2); list.more(); {
				hello.ALPN = append(hello.ALPN, string(list.vector(1).rest))
			}
		}
	}
	if bad || c.more() {
		return Opening{}, malformed("the TLS hello is not valid")
	}
	return hello, nil
}

// cursor reads TLS structures. Reading past the end sets *bad, which nested cursors share.
type cursor struct {
	rest []byte
	bad  *bool
}

func (c *cursor) more() bool { return len(c.rest) > 0 && !*c.bad }

func (c *cursor) take(n int) []byte {
	if n > len(c.rest) {
		*c.bad = true
		return nil
	}
	b := c.rest[:n]
	c.rest = c.rest[n:]
	return b
}

// vector reads a field whose length comes first, in width bytes.
func (c *cursor) vector(width int) cursor { return cursor{c.take(number(c.take(width))), c.bad} }

func number(bigEndian []byte) (n int) {
	for _, b := range bigEndian {
		n = n<<8 | int(b)
	}
	return n
}
