package main

import "github.com/hutch-sandbox/hutch/internal/hutchd/client"

// serverHelp ends the help of each command that is a client of hutchd.
const serverHelp = `

The server is $HUTCH_URL, with the token $HUTCH_TOKEN. With neither, it is the hutchd on this machine
whose data directory is $HUTCH_DATA, or the default one.`

// newServer gives the CLI's way to hutchd.
func newServer() client.Server {
	s := client.At("")
	s.Say = say
	return s
}
