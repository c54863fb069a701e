package embedded

// A Fetcher makes a guest's HTTP exchanges, each under an id that the guest
// chooses. No method blocks, and each ignores an exchange that has ended.
type Fetcher interface {
	// Start sends a request, given the JSON text of its head, and its body
	// unless that is streamed.
	Start(id int, head string, body []byte)
	// Send answers a FetchPull with a chunk of a streamed body. An empty one ends it.
	Send(id int, chunk []byte)
	// Resume says that a FetchData was consumed, which makes room for another.
	Resume(id int)
	// Cancel ends an exchange. Events that are on their way still arrive.
	Cancel(id int)
}

// A FetchEvent is news of an exchange. js/types.d.ts declares it, and the JSON.
type FetchEvent struct {
	ID   int
	Kind string
	JSON string // for FetchHead and FetchError
	Data []byte // for FetchData
}

// The kinds of FetchEvent. The last two end an exchange.
const (
	FetchPull  = "pull"
	FetchHead  = "head"
	FetchData  = "data"
	FetchEnd   = "end"
	FetchError = "error"
)

var newFetcher func(emit func(FetchEvent)) Fetcher

// OfferFetcher is for an initialiser that runs before the compiler's. Like the
// compiler, net/http is not initialised until a script needs it. The Fetcher
// may call emit from any goroutine but the one that calls its methods.
func OfferFetcher(f func(emit func(FetchEvent)) Fetcher) { newFetcher = f }
