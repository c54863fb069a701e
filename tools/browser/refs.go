package browser

import (
	"strconv"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// maxRefs is how many refs are remembered. Beyond it, those of other documents go first.
const maxRefs = 50_000

// frame is one document in a tab.
type frame struct {
	id     string
	loader string // names the document: a node's number means nothing in another
	target string // its protocol session
	parent *frame
}

// element is what a ref stands for.
type element struct {
	frame *frame
	node  int64
	link  string // where it leads, if it is a link to a web page
}

type elementKey struct {
	loader string
	node   int64
}

// refs names elements. An element keeps its ref, and no ref is ever given to another.
type refs struct {
	mu       sync.Mutex
	last     int
	names    map[elementKey]string
	elements map[string]element
}

func (r *refs) name(e element) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := elementKey{e.frame.loader, e.node}
	ref, ok := r.names[key]
	if !ok {
		r.makeRoom(key.loader)
		r.last++
		ref = "e" + strconv.Itoa(r.last)
		r.names[key] = ref
	}
	r.elements[ref] = e
	return ref
}

func (r *refs) makeRoom(loader string) {
	if len(r.names) >= maxRefs {
		for key, ref := range r.names {
			if key.loader != loader {
				delete(r.names, key)
				delete(r.elements, ref)
			}
		}
	}
	if r.names == nil || len(r.names) >= maxRefs {
		r.names, r.elements = map[elementKey]string{}, map[string]element{}
	}
}

func (r *refs) lookUp(ref string) (element, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, ok := r.elements[ref]
	return e, ok
}

func (r *refs) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.names, r.elements = nil, nil
}

func stale(ref string) error {
	return fail(codeStale, "%q is not on the current page; take a ref from a new browser.getScreenTree()", advice.Clip(ref, 40))
}
