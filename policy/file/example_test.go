package file_test

import (
	"fmt"
	"log"

	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/policy/file"
)

func ExampleParse() {
	text := `
limits: {time: 2 minutes, memory: 256M}
network:
  allow: ["{{ tenant }}.example.com:443"]
`
	p, err := file.Parse([]byte(text), "policy.yaml", policy.Default(), map[string]any{"tenant": "acme"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Limits.Time, p.Limits.Memory, p.Limits.Output, p.Network.Allow)

	_, err = file.Parse([]byte("network:\n  alow: [example.com]"), "policy.yaml", policy.Default(), nil)
	fmt.Println(err)
	// Output:
	// 2m0s 256MiB 5MiB [acme.example.com:443]
	// policy.yaml:2: network: unknown key "alow"; did you mean "allow"? The keys here are allow, deny
}
