package hutch

// imageInUse is what a session holds of its image.
type imageInUse struct{}

// useImage gives the session's request the image that options name.
func (s *Session) useImage(options SessionOptions) *Error { return nil }

func (imageInUse) close() {}
