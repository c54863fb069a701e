package sidecar

func (s *server) addScriptMethods() {}
