//go:build linux

package hutch_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

func Example() {
	r, err := hutch.New(policy.Default(), hutch.WithPool(2))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = r.Close() }()

	cmd := r.Command(context.Background(), "tr", "a-z", "A-Z")
	cmd.Stdin = strings.NewReader("hello\n")
	res, err := cmd.Run()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(res.Stdout)
	fmt.Printf("%+v\n", res.Sandbox.Enforced)
	// Output:
	// HELLO
	// {Resources:true Filesystem:true Network:true Privilege:true}
}

// A run may ask for less than the Runner's policy allows.
func ExampleCmd_narrow() {
	r, err := hutch.New(policy.Default())
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = r.Close() }()

	cmd := r.Command(context.Background(), "sleep", "10")
	cmd.Narrow = &policy.Policy{Limits: policy.Limits{Time: 100 * time.Millisecond}}
	res, err := cmd.Run()
	fmt.Println(err)
	fmt.Println(res.Error.Code, res.ExitCode, res.KillVerified)
	// Output:
	// ran longer than 100ms; raise limits.time
	// time_limit 124 true
}

// The commands of a session share its home, /tmp and loopback.
func ExampleRunner_Open() {
	r, err := hutch.New(policy.Default())
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = r.Close() }()

	ctx := context.Background()
	session, err := r.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = session.Close() }()
	for _, script := range []string{"echo kept > ~/note", "cat ~/note"} {
		res, err := session.Command(ctx, "sh", "-c", script).Run()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(res.Stdout)
	}
	// Output: kept
}

func ExampleNewWithProvider() {
	type tenantKey struct{}
	r, err := hutch.NewWithProvider(func(ctx context.Context) (policy.Policy, error) {
		p := policy.Default()
		if ctx.Value(tenantKey{}) == "paying" {
			p.Limits.Memory = 2 * policy.GiB
		}
		return p, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = r.Close() }()

	for _, tenant := range []string{"trial", "paying"} {
		res, err := r.Command(context.WithValue(context.Background(), tenantKey{}, tenant), "true").Run()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(tenant, res.Sandbox.Requested.Limits.Memory)
	}
	// Output:
	// trial 512MiB
	// paying 2GiB
}
