//go:build linux

package durable_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/hutch-sandbox/hutch/durable"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/local"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// Given a directory that lasts, this program can be killed at any point and started again: the command runs
// once, and its result arrives.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "app")
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()
	db, err := durable.Open(ctx, dir+"/app.db")
	check(err)
	defer db.Close()
	backend, err := local.New(local.Config{Dir: dir + "/machines"})
	check(err)
	jobs, err := durable.New(durable.Config{Database: db, Backend: backend})
	check(err)

	analyse := func(ctx dbos.Context, script string) (*wire.Result, error) {
		m, err := jobs.Create(ctx, machine.Spec{Policy: machine.DefaultPolicy()})
		if err != nil {
			return nil, err
		}
		id, err := jobs.Submit(ctx, m.ID, wire.Request{Command: []string{"sh", "-c", script}})
		if err != nil {
			return nil, err
		}
		result, err := jobs.Await(ctx, id)
		if err != nil {
			return nil, err // the machine stays for the replay, or else for the reaper
		}
		return result, jobs.Teardown(ctx, m.ID)
	}

	workflows, err := dbos.NewContext(ctx, db.DBOSConfig("app"))
	check(err)
	dbos.RegisterWorkflow(workflows, analyse, dbos.WithWorkflowName("analyse"))
	check(dbos.Launch(workflows))
	defer func() { _ = dbos.Shutdown(workflows, 5*time.Second) }()
	go jobs.Maintain(workflows)

	handle, err := dbos.RunWorkflow(workflows, analyse, "echo $((6 * 7))", dbos.WithWorkflowID("analysis-1"))
	check(err)
	result, err := handle.GetResult()
	check(err)
	fmt.Print(result.Stdout)
	// Output: 42
}
