package template

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"time"
)

func isoFilter(r *renderer, in any, _ []any) (any, error) { return dateFilter(r, in, []any{"ISO"}) }

func dateFilter(r *renderer, in any, args []any) (any, error) {
	source, err := r.argument(args, 0, "date")
	if err != nil {
		return nil, err
	}
	pattern, err := parseDatePattern(source)
	if err := cmp.Or(err, r.spend(len(source)*elementCost)); err != nil || in == nil || in == "" {
		return "", err
	}
	t, ok := instant(in)
	if !ok || t.Year() < 0 || t.Year() > 9999 {
		return nil, errors.New("give a time such as 2031-05-04T10:30:00Z or 2031-05-04, or milliseconds since 1970")
	}
	var out strings.Builder
	for _, piece := range pattern {
		out.WriteString(piece.text)
		if piece.token != "" {
			out.WriteString(dateToken(t, piece.token))
		}
	}
	return out.String(), nil
}

// instant reads a time, and gives it in UTC so that the host's zone never shows.
func instant(v any) (time.Time, bool) {
	switch v := v.(type) {
	case json.Number:
		ms, err := v.Float64()
		return time.UnixMilli(int64(ms)).UTC(), err == nil && math.Abs(ms) < 1e15
	case string:
		if len(v) > 64 {
			break
		}
		v = strings.Replace(strings.TrimSpace(v), " ", "T", 1)
		for _, layout := range [...]string{
			time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
			"2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly,
		} {
			if t, err := time.Parse(layout, v); err == nil {
				return t.UTC(), true
			}
		}
	}
	return time.Time{}, false
}
