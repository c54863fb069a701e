package mask

import "bytes"

// An automaton finds many texts at once, by the method of Aho and Corasick. Its time is linear whatever a guest prints,
// which matters because no limit of the guest's counts it.
type automaton struct {
	first  [256]int32 // the children of the root, which is state 0
	states []state
}

// A state stands for a start of some text.
type state struct {
	child, sibling int32
	fallback       int32 // the state of its longest proper suffix
	match          int32 // the length of the longest text that it ends with
	open           int32 // the length of its longest suffix that more bytes could make a text
	last           byte
}

func newAutomaton(texts []string) *automaton {
	a := &automaton{states: []state{{}}}
	for _, text := range texts {
		a.add(text)
	}
	// Shorter states come first, so that each one's fallback is complete before it.
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for at := a.states[parent].child; at != 0; at = a.states[at].sibling {
			s := &a.states[at]
			if parent != 0 {
				s.fallback = a.next(a.states[parent].fallback, s.last)
			}
			s.match, s.open = max(s.match, a.states[s.fallback].match), max(s.open, a.states[s.fallback].open)
			queue = append(queue, at)
		}
	}
	return a
}

func (a *automaton) add(text string) {
	var at, length int32
	for _, b := range []byte(text) {
		a.states[at].open = length
		child := a.child(at, b)
		if child == 0 {
			child = int32(len(a.states))
			a.states = append(a.states, state{last: b, sibling: a.states[at].child})
			a.states[at].child = child
			if at == 0 {
				a.first[b] = child
			}
		}
		at, length = child, length+1
	}
	a.states[at].match = length
}

func (a *automaton) child(at int32, b byte) int32 {
	if at == 0 {
		return a.first[b]
	}
	for at = a.states[at].child; at != 0 && a.states[at].last != b; {
		at = a.states[at].sibling
	}
	return at
}

func (a *automaton) next(at int32, b byte) int32 {
	for ; at != 0; at = a.states[at].fallback {
		if child := a.child(at, b); child != 0 {
			return child
		}
	}
	return a.first[b]
}

// A scanner masks a stream. Texts that overlap become one [Stars] on each of their lines: line breaks stay, since the
// order of a script's console is kept by counting them.
type scanner struct {
	texts *automaton
	at    int32
	held  []byte // scanned, and not yet released
	spans []span // what to mask, in order
}

// A span is a part of scanner.held, and may start before it.
type span struct {
	start, end int
	shown      bool // its stars have been released
}

func (s *scanner) scan(data []byte) {
	at, offset := s.at, len(s.held)+1
	for i, b := range data {
		if at = s.texts.next(at, b); at != 0 && s.texts.states[at].match > 0 {
			s.cover(span{start: offset + i - int(s.texts.states[at].match), end: offset + i})
		}
	}
	s.at, s.held = at, append(s.held, data...)
}

func (s *scanner) cover(found span) {
	for n := len(s.spans); n > 0 && s.spans[n-1].end > found.start; n-- {
		found.start, found.shown = min(found.start, s.spans[n-1].start), found.shown || s.spans[n-1].shown
		s.spans = s.spans[:n-1]
	}
	s.spans = append(s.spans, found)
}

// open gives how many of the last bytes may be the start of a text.
func (s *scanner) open() int { return min(int(s.texts.states[s.at].open), len(s.held)) }

// cut masks an end of [MinLength] bytes or more that may be the start of a text.
func (s *scanner) cut() {
	if len(s.held) > 0 && s.texts.states[s.at].open >= MinLength {
		s.cover(span{start: len(s.held) - s.open(), end: len(s.held)})
	}
}

// release appends to out all but the last keep bytes, masked.
func (s *scanner) release(out []byte, keep int) []byte {
	limit, done, left := len(s.held)-keep, 0, s.spans[:0]
	for _, each := range s.spans {
		if each.start <= limit { // no later text can start before it
			start, end := max(done, each.start), min(each.end, limit)
			if !each.shown {
				out = append(append(out, s.held[done:start]...), Stars...)
			}
			for range bytes.Count(s.held[min(start, end):end], []byte("\n")) {
				out = append(out, "\n"+Stars...)
			}
			each.shown, done = true, end
		}
		if each.end > limit {
			left = append(left, span{each.start - limit, each.end - limit, each.shown})
		}
	}
	out = append(out, s.held[done:limit]...)
	s.held, s.spans = s.held[:copy(s.held, s.held[limit:])], left
	return out
}
