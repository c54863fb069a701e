package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// Compiled is a script that has been checked, for [Script.Compiled]. It may serve many runs at once.
//
// For the embedded runtime it holds the script and all that it imports as bytecode, so later changes to those files
// do not reach it. It has what the compiling run could read: keep it for the tenant whose script it is. The bytes
// were made in a sandbox, are not trusted, and are only ever loaded in one.
type Compiled struct {
	script   Script // only the fields that say what the program is
	codeMode bool
	bytes    []byte
}

// Compile checks a script in a sandbox, without running any of it, and gives what [Run] can run many times.
// It finds what does not parse and, in JavaScript and TypeScript, a static import that cannot be had.
//
// The Result and the error are as for Run: a mistake is a [hutch.ScriptError] whose Thrown has the place.
func Compile(ctx context.Context, runner *hutch.Runner, s Script) (*Compiled, *hutch.Result, error) {
	s.Context, s.Functions, s.Stdout, s.Stderr = nil, nil, nil, nil
	d := newDriver(s)
	if s.Compiled != nil {
		d.invalid = errors.New("the script is compiled already")
	}
	d.request.Compiled = &wire.Compiled{Check: true}
	if d.runtime == guest.Embedded {
		d.request.Compiled.Keep, d.trade = true, new(guest.Trade)
	}
	packages := d.request.Packages
	res, err := d.run(ctx, runner, s)
	if err != nil {
		return nil, res, err
	}
	compiled := &Compiled{codeMode: s.CodeMode != nil, script: Script{
		Source: s.Source, Name: cmp.Or(s.Name, "script"), Language: s.Language, Runtime: s.Runtime,
		Modules: maps.Clone(s.Modules), Globals: slices.Clone(s.Globals), Packages: packages,
	}}
	if d.trade != nil {
		compiled.bytes = d.trade.Kept()
	}
	return compiled, res, nil
}

// fill gives s with the fields that c stands for.
func (c *Compiled) fill(s Script) (Script, error) {
	switch {
	case c.script.Name == "":
		return s, errors.New("a compiled script must come from Compile")
	case s.Source+s.Name+string(s.Language)+string(s.Runtime)+s.Packages != "" || len(s.Modules)+len(s.Globals) > 0:
		return s, errors.New("a compiled script has its own Source, Name, Language, Runtime, Modules, Globals and Packages; leave them empty")
	case c.codeMode != (s.CodeMode != nil): // they may import different things
		return s, errors.New("a script runs in code mode if, and only if, it was compiled with a CodeMode")
	}
	p := c.script
	s.Source, s.Name, s.Language, s.Runtime = p.Source, p.Name, p.Language, p.Runtime
	s.Modules, s.Globals, s.Packages = p.Modules, p.Globals, p.Packages
	return s, nil
}

// offer has the guest use compiled bytes, if there are any.
func (d *driver) offer(bytes []byte) {
	if len(bytes) > 0 {
		d.request.Compiled, d.trade = &wire.Compiled{Size: len(bytes)}, &guest.Trade{Offer: bytes}
	}
}

// useCache offers the guest what the CLI's cache has for its request, and gives the function that stores what is new.
func (d *driver) useCache() (store func()) {
	cache, req := d.cache, d.request
	if cache == nil || req.Compiled != nil || d.runtime != guest.Embedded || !guest.NeedsCompiler(req) {
		return func() {}
	}
	if req.AtHome { // which may have another name in each run
		req.Dir = ""
	}
	key, _ := json.Marshal([]any{req.Source, req.File, req.Dir, req.Modules, req.GlobalModules, req.Packages, req.CodeMode != nil, d.image})
	d.trade = &guest.Trade{Offer: cache.Get(key)}
	d.request.Compiled = &wire.Compiled{Keep: true, Size: len(d.trade.Offer), Fresh: true}
	return func() {
		if kept := d.trade.Kept(); len(kept) > 0 {
			cache.Put(key, kept)
		}
	}
}
