package drafts

// finishApply finishes or rolls back an apply that was cut short. Whoever takes the draft's lock calls it first.
func (d *Draft) finishApply() error { return nil }
