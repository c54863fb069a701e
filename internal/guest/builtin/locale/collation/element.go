package collation

// An element is what a character gives for each level of a comparison. A character may give none, or several.
type element struct {
	// letter is 0 for an accent.
	letter    weight
	accent    uint16
	variant   variant
	isCapital bool
	// unplaced is the character, if at most the group of its letter is known.
	unplaced rune
}

// A weight orders letters. It holds a group, and a place within that.
type weight uint32

const (
	placeBits = 24
	// placeStep leaves room between places for a language's own letters.
	placeStep = 8
)

func (w weight) group() group { return group(w >> placeBits) }

// A group is a run of the order that a language may move as a whole.
type group uint8

const (
	none group = iota
	punctuation
	symbols
	digits
	latin
	european
	scripts
	kana
	bopomofo
	han
	private
	unknown
)

func (g group) at(place int) weight { return weight(g)<<placeBits | weight(place) }

const (
	// unaccented is the accent of a plain letter. A language's own letters have accents near it.
	unaccented = 16
	// firstAccent is that of the first combining mark.
	firstAccent = 32
)

// A variant orders the forms of one letter.
type variant uint8

const (
	plain variant = iota + 1
	wide
	compatible
	font
	circled
	// capital and the four after it are the capitals of the five above.
	capital
	_
	_
	_
	_
	lengthMark
	smallHiragana
	repeatMark
	hiragana
	smallKatakana
	smallNarrow
	katakana
	narrow
	raised
	lowered
	final
	unbroken
	squared
	otherCapital
	fraction
)

// capitalized gives the element of a letter's capital.
func (e element) capitalized() element {
	if e.letter == 0 || e.isCapital {
		return e
	}
	e.isCapital = true
	if e.variant < capital {
		e.variant += capital - plain
	} else {
		e.variant = otherCapital
	}
	return e
}

// as gives the element for another form of its character.
func (e element) as(v variant) element {
	wasCapital := e.isCapital
	e.variant, e.isCapital = v, false
	if wasCapital {
		return e.capitalized()
	}
	return e
}
