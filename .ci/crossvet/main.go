// Command crossvet type-checks and vets every package of the module in the working directory, with its
// tests, for each GOOS/GOARCH that it is given.
//
// go vet would compile every dependency once for each target, which takes minutes from a cold cache. This
// reads only their declarations. So it finds what the compiler's front end and vet would, apart from
// misuse of a dependency's own printf-like functions, and nothing that only the linker finds.
package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/analysis/suite/vet"
	"golang.org/x/tools/go/packages"
)

func main() {
	debug.SetGCPercent(400)
	status, l := 0, loader{fset: token.NewFileSet(), parsed: map[string]*ast.File{}}
	for _, target := range os.Args[1:] {
		count, faults := l.vet(target)
		slices.Sort(faults)
		for _, fault := range slices.Compact(faults) { // a package is checked with its tests and without
			fmt.Printf("%s: %s\n", target, fault)
			status = 1
		}
		if len(faults) == 0 {
			fmt.Printf("ok %s, %d packages and tests\n", target, count)
		}
	}
	os.Exit(status)
}

// loader keeps parsed files, most of which every target has.
type loader struct {
	fset   *token.FileSet
	parsed map[string]*ast.File
}

func (l *loader) vet(target string) (count int, faults []string) {
	system, arch, _ := strings.Cut(target, "/")
	roots, err := packages.Load(&packages.Config{
		Mode:  packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule | packages.NeedTypesSizes,
		Env:   append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0"),
		Tests: true,
	}, "./...")
	roots = slices.DeleteFunc(roots, func(p *packages.Package) bool { return strings.HasSuffix(p.ID, ".test") }) // generated
	if err != nil || len(roots) == 0 {
		return 0, []string{fmt.Sprintf("found no packages: %v", err)}
	}
	for p := range packages.Postorder(roots) {
		for _, err := range p.Errors {
			faults = append(faults, err.Error())
		}
		faults = append(faults, l.check(p)...)
	}
	if len(faults) > 0 {
		return len(roots), faults
	}
	for _, p := range slices.Collect(packages.Postorder(roots)) { // so that no analyzer looks for facts in a package without syntax
		maps.DeleteFunc(p.Imports, func(_ string, imported *packages.Package) bool { return imported.Syntax == nil })
	}
	graph, err := checker.Analyze(vet.Suite, roots, nil)
	if err != nil {
		return len(roots), []string{err.Error()}
	}
	for _, action := range graph.Roots {
		if action.Err != nil {
			faults = append(faults, fmt.Sprintf("%v: %v", action, action.Err))
		}
		for _, d := range action.Diagnostics {
			faults = append(faults, fmt.Sprintf("%v: %s", l.fset.Position(d.Pos), d.Message))
		}
	}
	return len(roots), faults
}

// check fills in the types of a package whose imports have theirs. Only one of our own gets its syntax.
func (l *loader) check(p *packages.Package) (faults []string) {
	own := p.Module != nil && p.Module.Main
	p.Fset = l.fset
	if p.PkgPath == "unsafe" {
		p.Types = types.Unsafe
		return nil
	}
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := l.parse(name, own)
		if err != nil {
			faults = append(faults, err.Error())
			continue
		}
		files = append(files, file)
	}
	config := types.Config{
		IgnoreFuncBodies: !own, Sizes: p.TypesSizes, Importer: imports(p.Imports),
		Error: func(err error) {
			if e, _ := errors.AsType[types.Error](err); own || !e.Soft {
				faults = append(faults, err.Error())
			}
		},
	}
	if own {
		config.GoVersion, p.Syntax = "go"+p.Module.GoVersion, files
		p.TypesInfo = &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
			Implicits: map[ast.Node]types.Object{}, Instances: map[*ast.Ident]types.Instance{}, Scopes: map[ast.Node]*types.Scope{},
			Selections: map[*ast.SelectorExpr]*types.Selection{}, FileVersions: map[*ast.File]string{},
		}
	}
	p.Types, _ = config.Check(p.PkgPath, l.fset, files, p.TypesInfo) // Error has had them all
	return faults
}

func (l *loader) parse(name string, whole bool) (*ast.File, error) {
	if file, ok := l.parsed[name]; ok {
		return file, nil
	}
	mode := parser.SkipObjectResolution
	if whole {
		mode |= parser.ParseComments
	}
	file, err := parser.ParseFile(l.fset, name, nil, mode)
	if err != nil {
		return nil, err
	}
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok && !whole && function.Body != nil {
			function.Body.List = nil
		}
	}
	l.parsed[name] = file
	return file, nil
}

type imports map[string]*packages.Package

func (i imports) Import(path string) (*types.Package, error) {
	if p := i[path]; p != nil && p.Types != nil {
		return p.Types, nil
	}
	return nil, errors.New("it has no files for this target")
}
