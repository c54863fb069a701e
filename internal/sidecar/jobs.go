package sidecar

func (s *server) addJobMethods() {}
