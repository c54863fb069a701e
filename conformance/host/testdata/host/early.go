//go:build early

package main

import _ "github.com/hutch-sandbox/hutch/conformance/host/testdata/host/early"
