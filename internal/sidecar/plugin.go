package sidecar

func (s *server) addPluginMethods() {}
