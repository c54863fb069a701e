package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheSDKsTypesAreCurrent(t *testing.T) {
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		got, err := os.ReadFile(filepath.Join("../../../sdk", name))
		if err != nil || string(got) != want {
			t.Errorf("sdk/%s is out of date (%v); run go generate ./internal/sidecar/protocol", name, err)
		}
	}
}
