//go:build linux

package namespaces

func (p *planner) planImage() error { return nil }
