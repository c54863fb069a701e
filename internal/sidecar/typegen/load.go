package main

import (
	"cmp"
	"errors"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/hutch-sandbox/hutch/"

// sources are the packages whose types the protocol may use.
var sources = []string{"internal/sidecar/protocol", "internal/result", "policy", "api", "remote/wire", "plugin", "draft", "image"}

// load reads the protocol from its source.
func load() (*model, error) {
	patterns := make([]string, len(sources))
	for i, source := range sources {
		patterns[i] = module + source
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes | packages.NeedSyntax}, patterns...)
	if err != nil {
		return nil, err
	}
	t := &translator{docs: map[token.Pos]string{}, scopes: map[string]*types.Scope{}, declared: map[string]*declaration{}}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return nil, pkg.Errors[0]
		}
		t.scopes[pkg.Name] = pkg.Types.Scope()
		for _, file := range pkg.Syntax {
			collectDocs(file, t.docs)
		}
	}

	for _, c := range constants(t.scopes["protocol"]) {
		if named, ok := c.Type().(*types.Named); ok && named.Obj().Name() == "Method" {
			m := method{constant.StringVal(c.Val()), t.docs[c.Pos()], t.shape(named.TypeArgs().At(0)), t.shape(named.TypeArgs().At(1))}
			m.params.mark(toSidecar)
			m.result.mark(toClient)
			t.methods = append(t.methods, m)
		}
	}
	slices.SortFunc(t.methods, func(a, b method) int { return cmp.Compare(a.name, b.name) })
	for _, name := range []string{"Invoke", "Failure", "FailureCode"} { // no method names these
		t.shape(t.lookUp("protocol", name)).mark(toSidecar | toClient)
	}
	return &t.model, errors.Join(t.faults...)
}

// constants gives a package's constants, in an order that does not depend on how its files were parsed.
func constants(scope *types.Scope) (all []*types.Const) {
	for _, name := range scope.Names() {
		if c, ok := scope.Lookup(name).(*types.Const); ok {
			all = append(all, c)
		}
	}
	return all
}

// collectDocs notes the comment of each type, constant and field, by the position of its name.
func collectDocs(file *ast.File, docs map[token.Pos]string) {
	note := func(names []*ast.Ident, comments ...*ast.CommentGroup) {
		for _, name := range names {
			docs[name.Pos()] = strings.Join(strings.Fields(cmp.Or(comments...).Text()), " ")
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			note(node.Names, node.Doc, node.Comment)
		case *ast.GenDecl:
			for _, spec := range node.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					note([]*ast.Ident{spec.Name}, spec.Doc, node.Doc)
				case *ast.ValueSpec:
					note(spec.Names, spec.Doc, node.Doc)
				}
			}
		}
		return true
	})
}
