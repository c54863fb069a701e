package hutch

// draftInUse is what a session holds of its draft.
type draftInUse struct{}

// useDraft gives the session's request the draft that options name.
func (s *Session) useDraft(options SessionOptions) *Error { return nil }

func (draftInUse) close() {}
