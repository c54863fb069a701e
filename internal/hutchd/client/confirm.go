package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/api"
	"github.com/hutch-sandbox/hutch/internal/hutchd/datadir"
)

// Confirm gives the settings of a server that has just accepted them. It waits for one that is starting. Until that has
// written its URL, the data directory has none or an earlier server's, where anything may answer by now; so a refusal is
// final only if nothing was read from there.
func (s Server) Confirm(ctx context.Context, patience time.Duration) (*api.Client, error) {
	hasURL := s.url != "" || isSet("HUTCH_URL")
	hasToken := s.Token != "" || isSet("HUTCH_TOKEN")
	for end := time.Now().Add(patience); ; sleep(ctx, 25*time.Millisecond) {
		announced := readSetting(datadir.URLFile) != ""
		c, err := s.Locate()
		switch {
		case err != nil:
			return nil, err
		case !hasURL && !hasToken && !announced: // the token is not for whoever has the default port
			dir, _ := datadir.Dir()
			err = UnreachableError{fmt.Errorf("no hutchd has started with the data directory %s\nstart one with `hutchd`, or set HUTCH_DATA, or HUTCH_URL and HUTCH_TOKEN", dir)}
		default:
			err = s.try(ctx, c)
		}
		switch {
		case err == nil:
			return c, nil
		case ctx.Err() != nil, time.Now().After(end), hasURL && hasToken && !mayPass(err):
			return nil, err
		}
	}
}

func isSet(variable string) bool { return strings.TrimSpace(os.Getenv(variable)) != "" }

// try makes a request that changes nothing, and that only a hutchd answers.
func (s Server) try(ctx context.Context, c *api.Client) error {
	ctx, cancel := context.WithTimeout(ctx, firstPatience)
	defer cancel()
	page, err := c.ListMachines(ctx, api.MachineQuery{Limit: 1})
	refusal, answered := errors.AsType[*api.Error](err)
	switch {
	case err == nil && page.Items != nil:
		return nil
	case err == nil, answered && refusal.Status == http.StatusNotFound:
		return finalError{fmt.Errorf("what answers at %s is not hutchd; start one with `hutchd`, or check the URL", c.URL)}
	case answered:
		return fmt.Errorf("%s: %w", c.URL, err)
	}
	return s.unreachable(c.URL, err)
}
