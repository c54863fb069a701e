package durable_test

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

var withCallbacks = machine.Spec{Policy: machine.DefaultPolicy(), Callback: "http://host"}

// Steps grow with time alone, so ten minutes stand for three hours.
func TestAQuietExecWritesFewStepsAndSurvivesARestart(t *testing.T) {
	for _, spec := range []machine.Spec{{Policy: machine.DefaultPolicy()}, withCallbacks} {
		onFake(t, func(t *testing.T, a *app, f *fake) {
			a.body = a.job(spec)
			a.start()
			a.run("w", "600")
			time.Sleep(5 * time.Minute)
			a.stop()
			a.start()
			result, err := a.run("w", "600").GetResult()
			if steps := len(a.steps("w")); err != nil || *result.ExitCode != 0 || steps > 1500/18 || f.submits != 1 || len(f.machines) > 0 {
				t.Errorf("got %+v, %v after %d steps and %d submits, with %v left", result, err, steps, f.submits, f.machines)
			}
		})
	}
}

func TestAnOutageIsNoDeathAndTheWatchdogFindsOne(t *testing.T) {
	onFake(t, func(t *testing.T, a *app, f *fake) {
		a.body = a.job(withCallbacks)
		a.start()
		handle := a.run("w", "9999")
		time.Sleep(time.Second)
		f.set(func() { f.life, f.outage = machine.Liveness{State: machine.Dead}, errOutage })
		time.Sleep(2 * time.Minute)
		if status, _ := handle.GetStatus(); status.Status != dbos.WorkflowStatusPending {
			t.Fatalf("the workflow is %s", status.Status)
		}
		// The agent answers again, so only the watchdog can tell.
		f.set(func() { f.life, f.outage = machine.Liveness{State: machine.Dead, OOM: true}, nil })
		died := time.Now()
		if result, err := handle.GetResult(); err != nil || result.SyntheticFailure.Reason != wire.SandboxOOMKilled || time.Since(died) > 15*time.Second {
			t.Errorf("got %+v, %v after %v", result, err, time.Since(died))
		}
	})
}

func TestOnlyASignedCallbackCountsAndOnlyOnce(t *testing.T) {
	onFake(t, func(t *testing.T, a *app, f *fake) {
		a.body = a.job(withCallbacks)
		a.start()
		handle := a.run("w", "9999")
		time.Sleep(time.Second)
		var own wire.Key
		f.set(func() { own, f.outage = f.key, errOutage })
		other, _ := wire.ParseKey("other")
		post := func(key *wire.Key, body string, want int) {
			t.Helper()
			request, answer := httptest.NewRequest("POST", "/sandbox/e/complete", strings.NewReader(body)), httptest.NewRecorder()
			if key != nil {
				key.Sign(request.Header, "e", []byte(body), time.Now())
			}
			a.jobs.Callbacks().ServeHTTP(answer, request)
			if answer.Code != want {
				t.Errorf("%s: got %d, want %d", body, answer.Code, want)
			}
		}
		post(nil, `{"execId":"e","exitCode":1}`, 401)
		post(&other, `{"execId":"e","exitCode":2}`, 401)
		post(&own, `{"execId":"e","exitCode":null,"syntheticFailure":{"reason":"sandbox-dead"}}`, 400)
		time.Sleep(time.Minute)
		post(&own, `{"execId":"e","exitCode":3}`, 204)
		post(&own, `{"execId":"e","exitCode":4}`, 204)
		if result, err := handle.GetResult(); err != nil || *result.ExitCode != 3 {
			t.Errorf("got %+v, %v", result, err)
		}
	})
}

func TestAForgedAnswerCancelsTheExec(t *testing.T) {
	onFake(t, func(t *testing.T, a *app, f *fake) {
		a.start()
		handle := a.run("w", "9999")
		time.Sleep(time.Second)
		f.set(func() { f.key, _ = wire.ParseKey("other") })
		if result, err := handle.GetResult(); err != nil || result.Error.Code != "bad_signature" || result.ExitCode != nil {
			t.Errorf("got %+v, %v", result, err)
		}
	})
}

func TestAMachineWhoseAgentEndsNoCommandIsKilled(t *testing.T) {
	for _, c := range []struct{ hung, cancel bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
		onFake(t, func(t *testing.T, a *app, f *fake) {
			spec, status := machine.Spec{}, 124 // whose limit is a minute
			if c.cancel {
				spec, status = machine.Spec{Policy: machine.DefaultPolicy()}, 137
			}
			a.body = func(ctx dbos.Context, command string) (*wire.Result, error) { // with no teardown
				m, _ := a.jobs.Create(ctx, spec)
				id, _ := a.jobs.Submit(ctx, m.ID, wire.Request{ExecID: "e", Command: []string{command}})
				return a.jobs.Await(ctx, id)
			}
			a.start()
			began, handle := time.Now(), a.run("w", "9999")
			time.Sleep(time.Second)
			f.set(func() { f.hung = c.hung })
			if c.cancel {
				testenv.Check(t, a.jobs.Cancel(t.Context(), "e"))
			}
			result, err := handle.GetResult()
			if err != nil || *result.ExitCode != status || result.Canceled != c.cancel || !strings.Contains(result.Error.Message, "machine was killed") {
				t.Errorf("%+v: got %+v, %v", c, result, err)
			}
			f.set(func() {
				if took := time.Since(began); len(f.machines) > 0 || took > 4*time.Minute || c.hung && c.cancel && took > time.Minute {
					t.Errorf("%+v: after %v there are %v", c, took, f.machines)
				}
			})
		})
	}
}

func TestAFinalErrorKeepsItsTypeOnAReplay(t *testing.T) {
	onFake(t, func(t *testing.T, a *app, _ *fake) {
		var codes []machine.Code
		a.body = func(ctx dbos.Context, _ string) (*wire.Result, error) {
			var refusal *machine.Error
			if _, err := a.jobs.Create(ctx, machine.Spec{Image: "missing"}); errors.As(err, &refusal) {
				codes = append(codes, refusal.Code)
			}
			_, err := dbos.Sleep(ctx, time.Minute)
			return nil, err
		}
		a.start()
		a.run("w", "")
		time.Sleep(time.Second)
		a.stop()
		a.start()
		if _, err := a.run("w", "").GetResult(); err != nil || fmt.Sprint(codes) != "[image_missing image_missing]" {
			t.Errorf("got %v, %v", codes, err)
		}
	})
}

func TestTheReaper(t *testing.T) {
	onFake(t, func(t *testing.T, a *app, f *fake) {
		a.body = func(ctx dbos.Context, role string) (_ *wire.Result, err error) {
			if role == "borrower" {
				id, _ := a.jobs.Submit(ctx, "lender", wire.Request{Command: []string{"100"}})
				return a.jobs.Await(ctx, id)
			}
			_, err = a.jobs.Create(ctx, machine.Spec{Identity: machine.Identity{ID: role, Secret: "s"}, Policy: machine.DefaultPolicy()})
			if role == "live" {
				_, err = dbos.Sleep(ctx, time.Hour)
			}
			return nil, err
		}
		f.machines["unknown"] = machine.Entry{ID: "unknown", Owner: "nobody", Created: time.Now()}
		a.start()
		for _, role := range []string{"live", "ended", "lender", "borrower"} {
			time.Sleep(time.Second)
			a.run(role, role)
		}
		for _, want := range []string{"[lender live unknown]", "[lender live]", "[live]"} {
			time.Sleep(45 * time.Second)
			var ids []string
			entries, _ := f.List(t.Context())
			for _, entry := range entries {
				ids = append(ids, entry.ID)
			}
			slices.Sort(ids)
			if fmt.Sprint(ids) != want {
				t.Errorf("got %v, want %s", ids, want)
			}
		}
	})
}

func TestTheReaperClearsAwayADeadMachineWhoseOwnerLives(t *testing.T) {
	onFake(t, func(t *testing.T, a *app, f *fake) {
		a.body = func(ctx dbos.Context, _ string) (*wire.Result, error) {
			m, _ := a.jobs.Create(ctx, machine.Spec{Policy: machine.DefaultPolicy()})
			if _, err := a.jobs.Submit(ctx, m.ID, wire.Request{ExecID: "a\x00", Command: []string{"1"}}); err == nil {
				t.Error("an id that PostgreSQL cannot store was taken")
			}
			_, err := dbos.Sleep(ctx, time.Hour)
			return nil, err
		}
		a.start()
		a.run("w", "")
		for _, want := range []int{1, 0} {
			time.Sleep(31 * time.Second)
			if entries, _ := f.List(t.Context()); len(entries) != want {
				t.Errorf("got %v, want %d", entries, want)
			}
			f.set(func() { f.life.State = machine.Dead })
		}
	})
}
