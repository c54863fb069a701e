package main

import (
	"context"
	"fmt"
)

func Example() {
	if err := run(context.Background(), []string{"checks/latency.ts", "checks/mistake.js", "checks/slow.js"}); err != nil {
		fmt.Println(err)
	}
	// Output:
	// latency.ts: healthy=false (took 340 ms)
	// mistake.js: script_error: TypeError: cannot read property 'type' of undefined
	//     at mistake.js:1:30
	// slow.js: cpu_limit: used more than 1s of CPU time; raise limits.cpu
}
