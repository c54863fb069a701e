package main

import "testing"

func TestAnswers(t *testing.T) {
	if got, err := answers(t.Context()); got != "42 42 {true true true true}" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
