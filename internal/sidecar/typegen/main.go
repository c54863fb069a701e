// Command typegen writes the SDKs' types from those of package protocol.
//
//	go generate ./internal/sidecar/protocol
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
)

const notice = "Code generated from internal/sidecar/protocol by go generate. DO NOT EDIT."

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: typegen SDK-FOLDER")
	}
	files, err := generate()
	if err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(args[0], name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// generate gives the files' texts, by their paths in the SDKs' folder.
func generate() (map[string]string, error) {
	m, err := load()
	if err != nil {
		return nil, err
	}
	return map[string]string{
		"typescript/src/protocol.ts": typeScript(m),
		"python/hutch/_protocol.py":  python(m),
	}, nil
}
