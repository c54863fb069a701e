package hostinit

func Env() []string { return nil }
