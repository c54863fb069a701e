package testenv

import (
	"os"
	"slices"
	"strings"
)

// DeclaredToLack says whether HUTCH_TEST_LACKS names something, such as "namespaces".
func DeclaredToLack(what string) bool {
	return slices.Contains(strings.Split(os.Getenv("HUTCH_TEST_LACKS"), ","), what)
}
