package sidecar

func (s *server) addRunnerMethods() {}
