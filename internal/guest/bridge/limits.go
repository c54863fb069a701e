package bridge

import "cmp"

// MaxFrame is the length in bytes of the longest line, without its newline.
// It is part of the protocol: a longer message travels in chunks.
const MaxFrame = 1 << 20

// MaxMessage is the default of [Limits.Message].
const MaxMessage = 64 << 20

const (
	// chunkSize is how much of a message goes into one chunk. Escaping at most
	// doubles it, which leaves the frame below MaxFrame.
	chunkSize = 256 << 10
	// maxName bounds a method's name and a request's id, which outlive their frame.
	maxName = 1024
	// maxRefusals bounds the refusals that wait for a peer to read them.
	maxRefusals = 1024
)

// Limits bound what a peer can make this end hold in memory. A zero field
// takes its default.
type Limits struct {
	// Message is the size in bytes of the largest message, in either direction,
	// with its chunks joined. The default is 64 MiB.
	Message int
	// Depth is the deepest nesting of arrays and objects in a received message,
	// the message itself included. The default is 256.
	Depth int
	// Requests is how many of the peer's requests are served at once. Further
	// ones are refused with CodeOverloaded, as is one that would bring their
	// total size above Message. The default is 256.
	Requests int
	// Admit, if not nil, sees each of the peer's requests before any handler
	// does, even one that is then refused: one by one, in the order of arrival.
	// Nothing is read meanwhile. What it gives is the request's Ticket.
	Admit func(Request) any
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Message:  cmp.Or(l.Message, MaxMessage),
		Depth:    cmp.Or(l.Depth, 256),
		Requests: cmp.Or(l.Requests, 256),
		Admit:    l.Admit,
	}
}
