// Package early imports so little that it is initialised before hutch can prevent that.
package early

import "os"

func init() {
	if os.Getenv("DATABASE") == "" {
		println("early: DATABASE is unset")
		os.Exit(1)
	}
}
