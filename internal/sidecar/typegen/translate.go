package main

import (
	"cmp"
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

// renamed has the types whose Go names need their package to make sense.
var renamed = map[string]string{
	"api.Exec":        "Job",
	"api.ExecRequest": "JobRequest",
	"api.Network":     "JobNetwork",
	"api.Policy":      "JobPolicy",
	"draft.Info":      "DraftInfo",
	"image.Image":     "StoredImage",
	"protocol.None":   "Empty",
	"result.Code":     "RunErrorCode",
	"result.Error":    "RunError",
	"wire.Failure":    "MachineFailure",
	"wire.Result":     "JobResult",
}

// A translator makes a model of Go's types, as encoding/json writes them.
type translator struct {
	model
	docs     map[token.Pos]string
	scopes   map[string]*types.Scope // by the package's name
	declared map[string]*declaration // by the Go name, with its package
	faults   []error
}

func (t *translator) lookUp(pkg, name string) types.Type { return t.scopes[pkg].Lookup(name).Type() }

func (t *translator) unknown(typ types.Type) shape {
	t.faults = append(t.faults, fmt.Errorf("the JSON form of %s is not known", typ))
	return shape{kind: kindJSON}
}

func (t *translator) shape(typ types.Type) shape {
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		return t.named(typ)
	case *types.Basic:
		for info, kind := range map[types.BasicInfo]kind{types.IsString: kindText, types.IsInteger: kindInteger, types.IsFloat: kindFloat, types.IsBoolean: kindBoolean} {
			if typ.Info()&info != 0 {
				return shape{kind: kind}
			}
		}
	case *types.Pointer:
		if _, scalar := typ.Elem().(*types.Basic); scalar {
			return union(t.shape(typ.Elem()), shape{kind: kindNull})
		}
		return t.shape(typ.Elem())
	case *types.Slice:
		if types.Identical(typ.Elem(), types.Typ[types.Byte]) {
			return shape{kind: kindText} // base64
		}
		return shape{kind: kindList, of: []shape{t.shape(typ.Elem())}}
	case *types.Map:
		return shape{kind: kindMap, of: []shape{t.shape(typ.Elem())}}
	case *types.Interface:
		return shape{kind: kindJSON}
	}
	return t.unknown(typ)
}

func (t *translator) named(typ *types.Named) shape {
	arguments := func() (of []shape) {
		for argument := range typ.TypeArgs().Types() {
			of = append(of, t.shape(argument))
		}
		return of
	}
	// Types that write their own JSON must be here, or in ownForm.
	switch goName(typ) {
	case "protocol.Func":
		return shape{kind: kindFunc, of: arguments()}
	case "protocol.Listener":
		return shape{kind: kindListener, of: arguments()}
	case "json.RawMessage":
		return shape{kind: kindJSON}
	case "time.Time":
		return shape{kind: kindText}
	case "policy.duration":
		return t.shape(t.lookUp("protocol", "Duration"))
	case "policy.count":
		return union(shape{kind: kindInteger}, choice("unlimited"))
	}
	if t.scopes[typ.Obj().Pkg().Name()] == nil {
		return t.unknown(typ)
	}
	return shape{kind: kindNamed, declared: t.declare(typ)}
}

func goName(typ *types.Named) string { return typ.Obj().Pkg().Name() + "." + typ.Obj().Name() }

func (t *translator) declare(typ *types.Named) *declaration {
	key := goName(typ)
	if d := t.declared[key]; d != nil {
		return d
	}
	d := &declaration{name: cmp.Or(renamed[key], typ.Obj().Name())}
	d.doc = strings.Replace(t.docs[typ.Obj().Pos()], typ.Obj().Name()+" ", d.name+" ", 1)
	t.declared[key] = d
	t.define(d, typ)
	if slices.ContainsFunc(t.declarations, func(other *declaration) bool { return other.name == d.name }) {
		t.faults = append(t.faults, fmt.Errorf("two types are called %s; add %s to those that are renamed", d.name, key))
	}
	t.declarations = append(t.declarations, d)
	return d
}

func (t *translator) define(d *declaration, typ *types.Named) {
	if t.ownForm(d, typ) {
		return
	}
	if record, ok := typ.Underlying().(*types.Struct); ok {
		t.addFields(d, record)
		return
	}
	var values []*types.Const
	for _, c := range constants(typ.Obj().Pkg().Scope()) {
		if types.Identical(c.Type(), typ) && c.Val().Kind() == constant.String {
			values = append(values, c)
		}
	}
	slices.SortFunc(values, func(a, b *types.Const) int { return cmp.Compare(a.Val().String(), b.Val().String()) })
	alias := t.shape(typ.Underlying())
	if len(values) > 0 {
		alias = choice()
		for _, value := range values {
			alias.choices = append(alias.choices, constant.StringVal(value.Val()))
		}
	}
	d.alias = &alias
}

// ownForm defines a type that writes its own JSON, and reports whether typ is one.
func (t *translator) ownForm(d *declaration, typ *types.Named) bool {
	switch goName(typ) {
	case "protocol.Duration":
		d.alias = &shape{kind: kindText}
	case "policy.Size":
		d.doc = `Size is a number of bytes, or a text such as "512MiB" or "unlimited".`
		d.alias = new(union(shape{kind: kindInteger}, shape{kind: kindText}))
	case "policy.Limits":
		written := t.lookUp("policy", "limitsJSON").Underlying().(*types.Struct)
		t.addFields(d, written)
		for i := range d.fields {
			documented, _, _ := types.LookupFieldOrMethod(typ, false, nil, written.Field(i).Name())
			d.fields[i].doc = t.docs[documented.Pos()]
		}
	case "policy.Policy": // it only writes a nil list as []
		t.addFields(d, typ.Underlying().(*types.Struct))
	default:
		if own, _, _ := types.LookupFieldOrMethod(typ, true, nil, "MarshalJSON"); own == nil {
			return false
		}
		d.alias = new(t.unknown(typ))
	}
	return true
}

func (t *translator) addFields(d *declaration, record *types.Struct) {
	for i := range record.NumFields() {
		member, tag := record.Field(i), reflect.StructTag(record.Tag(i))
		key, options, _ := strings.Cut(tag.Get("json"), ",")
		if !member.Exported() || key == "-" {
			continue
		}
		if member.Embedded() && key == "" {
			d.extends = append(d.extends, t.shape(member.Type()).declared)
			continue
		}
		f := field{key: cmp.Or(key, member.Name()), shape: t.shape(member.Type())}
		f.doc = strings.TrimSpace(t.docs[member.Pos()] + " " + tag.Get("doc"))
		// A policy is written whole, and read like a file, in which only a secret has keys that must be there.
		f.optional = strings.Contains(options, "omit") || member.Pkg().Name() == "policy" && d.name != "Secret"
		switch member.Type().Underlying().(type) {
		case *types.Basic, *types.Slice, *types.Map:
			f.zeroIfAbsent = true
		}
		if choices := tag.Get("enum"); choices != "" {
			f.shape = choice(strings.Split(choices, ",")...)
		}
		if name := tag.Get("as"); name != "" { // JSON that is read later, as that type of package policy
			f.shape = t.shape(t.lookUp("policy", name))
		}
		d.fields = append(d.fields, f)
	}
}
