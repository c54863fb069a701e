package toolschema

import (
	"fmt"
	"strings"
	"testing"
)

func TestACacheKeepsTheTwoReadingsApart(t *testing.T) {
	var cache Cache
	schema := []byte(`{"pattern": "^\\w$"}`)
	strict, _ := cache.Compile(schema)
	if again, _ := cache.Compile(schema); again != strict {
		t.Error("the schema was compiled twice")
	}
	if strict.Check("é") == nil || cache.CompileLenient(schema).Check("é") != nil {
		t.Error("only the strict reading must refuse a letter beyond ASCII")
	}
	for range 2 {
		if _, err := cache.Compile([]byte(`{"pattern": "(?=a)"}`)); err == nil {
			t.Error("a pattern that cannot be enforced was accepted")
		}
	}
}

func TestACacheIsBounded(t *testing.T) {
	var cache Cache
	const count, size = 200, 10_000
	for i := range count {
		cache.CompileLenient(fmt.Appendf(nil, `{"title": "%d%s"}`, i, strings.Repeat("x", size)))
		_, _ = cache.Compile(fmt.Appendf(nil, `{"pattern": "%d(abcdefghij){%d}"}`, i, size/10))
		if len(cache.validators) > maxCached/size+1 {
			t.Fatalf("it holds %d validators", len(cache.validators))
		}
	}
}
