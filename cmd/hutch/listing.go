package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
)

// listing has the flags of the commands that list what a server has.
type listing struct {
	all, asJSON bool
	limit       int // 0 is none
}

// addFlags adds all but --all, which means something else in each list.
func (l *listing) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&l.asJSON, "json", false, "print them as a JSON array")
	cmd.Flags().IntVarP(&l.limit, "limit", "n", 0, "list only the first `N`")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("limit") && l.limit < 1 {
			return errors.New("--limit must be at least 1")
		}
		return nil
	}
}

// firstOfEach drops the items whose id an earlier one has.
func firstOfEach[T any](items []T, id func(T) string) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[id(item)]
		seen[id(item)] = true
		return repeated
	})
}

// A table is printed by its Flush.
type table struct{ *tabwriter.Writer }

func newTable(headings ...string) table {
	t := table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	t.row(headings...)
	return t
}

func (t table) row(cells ...string) { _, _ = fmt.Fprintln(t, strings.Join(cells, "\t")) }

func showTime(at time.Time) string {
	if at.IsZero() {
		return "-"
	}
	return at.Local().Format(time.DateTime)
}
