package server

// Flush makes an exchange an http.Flusher, which Connect's streams insist on. The next write reports a failure.
func (e *exchange) Flush() { _ = e.FlushError() }
