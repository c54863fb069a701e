// Package settings is ready to be initialised as soon as the compiler is.
package settings

import (
	"log"
	_ "net/http"
	"os"
)

func init() {
	if os.Getenv("DATABASE") == "" {
		log.Fatal("settings: DATABASE is unset")
	}
}
