package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/hutchd/e2b"
	"github.com/hutch-sandbox/hutch/internal/hutchd/preview"
)

type tenantKey struct{}

func tenantOf(ctx context.Context) *Tenant { return ctx.Value(tenantKey{}).(*Tenant) }

// callerKey is the key of a *string, which gets the tenant's name for the log once that is known.
type callerKey struct{}

// front gives each request its deadlines, hands it to one of the two APIs, and logs and counts it.
func (s *Server) front(jobs *http.ServeMux) http.Handler {
	agents := e2b.New(host{s}, s.sandboxes, preview.Domain(s.config.PreviewDomain))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, caller, forAgents := time.Now(), "", agents.Claims(r)
		r = r.WithContext(context.WithValue(r.Context(), callerKey{}, &caller))
		answer := newExchange(w, r)
		defer answer.end()
		defer func() {
			answer.status = cmp.Or(answer.status, http.StatusOK)
			pattern, level := cmp.Or(r.Pattern, "none"), slog.LevelInfo
			if pattern == "GET /health" || pattern == "GET /metrics" || forAgents && e2b.IsRoutine(r) && answer.status < http.StatusBadRequest {
				level = slog.LevelDebug
			}
			s.metrics.GetOrCreateCounter(fmt.Sprintf(`hutchd_requests_total{route=%q,status="%d"}`, pattern, answer.status)).Inc()
			s.metrics.GetOrCreatePrometheusHistogram(fmt.Sprintf(`hutchd_request_seconds{route=%q}`, pattern)).UpdateDuration(began)
			s.log.Log(r.Context(), level, "request", "method", r.Method, "path", fmt.Sprintf("%.300s", r.URL.Path), "status", answer.status,
				"tenant", caller, "ms", time.Since(began).Milliseconds())
		}()
		if forAgents {
			agents.ServeHTTP(answer, r)
			return
		}
		tenant := s.bearer(r)
		r = r.WithContext(context.WithValue(r.Context(), tenantKey{}, tenant))
		if tenant != nil {
			admitted, account := withAccount(r, s.usage[tenant.Name].memory)
			defer account.Close()
			r, caller = admitted, tenant.Name
		}
		serveJobs(jobs, answer, r)
	})
}

// bearer gives the tenant whose token a request has, or nil.
func (s *Server) bearer(r *http.Request) *Tenant {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	return s.tokens[sha256.Sum256([]byte(strings.TrimSpace(token)))] // the time that this takes tells nothing of a token
}

func serveJobs(jobs *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" { // as curl -d sends it
		r.Header.Set("Content-Type", "application/json")
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	switch _, pattern := jobs.Handler(r); {
	case tenantOf(r.Context()) == nil && r.URL.Path != "/health":
		w.Header().Set("WWW-Authenticate", "Bearer")
		refuse(w, http.StatusUnauthorized, "the bearer token is missing or wrong; it is the server's HUTCH_TOKEN, or else in the file token of its --data directory")
	case pattern == "":
		jobs.ServeHTTP(noRoute{w}, r)
	default:
		jobs.ServeHTTP(w, r)
	}
}
