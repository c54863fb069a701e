//go:build !linux && !darwin

package main

import (
	"net"
	"net/http"
)

func sendPromptly(net.Conn, http.ConnState) {}
