package policy_test

import (
	"fmt"
	"time"

	"github.com/hutch-sandbox/hutch/policy"
)

func ExamplePolicy_Narrow() {
	ceiling := policy.Default()
	ceiling.Files.Write = []string{"/srv/tenants"}

	p, clamped := ceiling.Narrow(policy.Policy{
		Limits: policy.Limits{Time: 5 * time.Second, Memory: 2 * policy.GiB},
		Files:  policy.Files{Write: []string{"/srv/tenants/acme"}},
	})
	fmt.Println(p.Limits.Time, p.Limits.Memory, p.Files.Write)
	fmt.Println(clamped)
	// Output:
	// 5s 512MiB [/srv/tenants/acme]
	// [limits.memory: 2GiB is beyond the ceiling; using 512MiB]
}
