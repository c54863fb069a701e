package toolschema

import "sync"

// maxCached bounds the weight of a Cache, in bytes of schemas and instructions of their patterns.
const maxCached = 512 << 10

// A Cache keeps the validators of schemas that come again, as those of an application's tools do with each run.
// Its zero value is ready for use, and it is safe for concurrent use.
type Cache struct {
	mu         sync.Mutex
	validators map[cacheKey]*Validator
	weight     int
}

type cacheKey struct {
	schema  string
	lenient bool
}

// Compile is like the function [Compile].
func (c *Cache) Compile(text []byte) (*Validator, error) {
	return c.get(cacheKey{schema: string(text)}, func() (*Validator, error) { return Compile(text) })
}

// CompileLenient is like the function [CompileLenient].
func (c *Cache) CompileLenient(text []byte) *Validator {
	v, _ := c.get(cacheKey{schema: string(text), lenient: true}, func() (*Validator, error) { return CompileLenient(text), nil })
	return v
}

func (c *Cache) get(key cacheKey, compile func() (*Validator, error)) (*Validator, error) {
	c.mu.Lock()
	v := c.validators[key]
	c.mu.Unlock()
	if v != nil {
		return v, nil
	}
	v, err := compile()
	if err != nil {
		return nil, err
	}
	weight := len(key.schema) + v.patternSize
	if weight > maxCached/8 { // it would push out too many
		return v, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.validators == nil || c.weight+weight > maxCached {
		c.validators, c.weight = map[cacheKey]*Validator{}, 0
	}
	c.validators[key] = v
	c.weight += weight
	return v, nil
}
