//go:build linux

package load_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

type tenantKey struct{}

// A monitoring product's day: each tenant's check fetches from a slow service over HTTPS, with its own secret.
func TestAThousandTenantsChecks(t *testing.T) {
	const tenants = 1000
	certificate := t.TempDir() + "/mock.pem"
	leakFree(t)
	mock := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(size(100*time.Millisecond, 2*time.Second))
		if r.Header.Get("Authorization") != "the-secret-of-tenant-"+r.FormValue("tenant") {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, r.FormValue("tenant"))
	}))
	defer mock.Close()
	testenv.Check(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: mock.Certificate().Raw}), 0o644))
	t.Setenv("SSL_CERT_FILE", certificate)
	runner, err := hutch.NewWithProvider(func(ctx context.Context) (policy.Policy, error) {
		n, service := ctx.Value(tenantKey{}).(int), mock.Listener.Addr().String()
		return policy.Policy{
			Limits:  policy.Limits{Memory: policy.Size(128+n) * policy.MiB},
			Network: policy.Network{Allow: []string{service, fmt.Sprintf("tenant-%d.example.test", n)}},
			Secrets: []policy.Secret{{Name: "TOKEN", Hosts: []string{service}}},
		}, nil
	}, hutch.WithPool(8), hutch.WithSecrets(func(ctx context.Context, _ string) (string, error) {
		return fmt.Sprint("the-secret-of-tenant-", ctx.Value(tenantKey{})), nil
	}))
	testenv.Check(t, err)
	defer func() { _ = runner.Close() }()

	// Checks are due at 200 a second. One that finds no free place starts late, so the rate is what is held.
	const source = `const r = await fetch(context, {headers: {authorization: process.env.TOKEN}}); return r.status + " " + await r.text()`
	checks, places, began := size(40, 4*tenants), make(chan struct{}, *inFlight), time.Now()
	times, ends := make([]time.Duration, checks), make([]time.Duration, checks)
	var running sync.WaitGroup
	var memory atomic.Int64
	for n := range checks {
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / 200)))
		places <- struct{}{}
		running.Go(func() {
			tenant, started := n%tenants, time.Now()
			got, _, err := script.Eval[string](context.WithValue(t.Context(), tenantKey{}, tenant), runner, script.Script{Source: source, Context: fmt.Sprint(mock.URL, "/?tenant=", tenant)})
			times[n], ends[n] = time.Since(started), time.Since(began)
			if got != fmt.Sprint("200 ", tenant) {
				t.Errorf("check %d: got %q, %v", n, got, err)
			}
			<-places
			if n == checks*3/4 {
				memory.Store(int64(proportionalMiB()))
			}
		})
	}
	running.Wait()
	steady := (testenv.Percentile(ends, 75) - testenv.Percentile(ends, 25)) / 1000
	t.Logf("%.0f scripts a second with up to %d at once; median %.0f ms, p99 %.0f ms; %d MiB in all",
		float64(checks/2)/steady, *inFlight, testenv.Percentile(times, 50), testenv.Percentile(times, 99), memory.Load())
}
