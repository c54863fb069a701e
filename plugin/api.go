package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sidecar/pluginlink"
)

// API is the table of what plugins may call. Join tables with slices.Concat.
type API []Method

// Method is one function of an [API], which a plugin calls as `await api.Name(args...)`.
type Method struct {
	Name string
	// Capability is what a manifest must declare, and the application grant. Empty means none.
	Capability string
	// Func is a function or a method expression of the form
	//
	//	func([instance T,] ctx context.Context, args...) ([result,] error)
	//
	// The instance is the first of those given to [Plugin.Call] that is a T. Arguments and the result
	// travel as JSON. Trailing arguments of pointer type are optional. Use [Bytes] for binary data.
	//
	// [CallerOf] tells from ctx which plugin and tenant is calling.
	//
	// It may be called concurrently, and must return once ctx is done. An error is thrown in the plugin, so
	// its text must be fit for a stranger; an [*Error] keeps its code. A panic fails only that API call.
	Func any
	// Params names the arguments, and Doc describes the method, for [API.Declarations].
	Params []string
	Doc    string
}

// Bytes is binary data in an input, a value, or a method's arguments or result. JavaScript sees it as a
// Uint8Array. Its JSON form is {"$bytes": "<base64>"}.
type Bytes []byte

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) { return bridge.Bytes(b).MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bytes) UnmarshalJSON(data []byte) error { return (*bridge.Bytes)(b).UnmarshalJSON(data) }

// Range is a part of a file. Without a Length it reaches to the end.
type Range struct {
	Offset int64  `json:"offset,omitempty"`
	Length *int64 `json:"length,omitempty"`
}

const (
	maxMethods = 1024
	maxParams  = 16
	maxArgs    = 256 // in one call of a method that declares no parameters
)

// A method is a Method that has been checked.
type method struct {
	Method
	function reflect.Value
	instance reflect.Type // nil if it takes none
	params   []reflect.Type
	required int
	result   reflect.Type  // nil if it gives none
	linked   *linkedMethod // if not nil, it stands for the function and its types
}

// isDefault says whether m gives way to an application's method of the same name. Package resource marks some so.
func (m Method) isDefault() bool {
	_, marked := m.Func.(interface{ HutchDefault() })
	return marked
}

// withoutReplaced leaves out the defaults that the application has replaced.
func (a API) withoutReplaced() API {
	return slices.DeleteFunc(slices.Clone(a), func(m Method) bool {
		return m.isDefault() && slices.ContainsFunc(a, func(own Method) bool { return own.Name == m.Name && !own.isDefault() })
	})
}

// compile checks the table, and adds the methods that every plugin has.
func (a API) compile() (methods []*method, err error) {
	a = a.withoutReplaced()
	if len(a) > maxMethods {
		return nil, fmt.Errorf("the API has %d methods, and the limit is %d", len(a), maxMethods)
	}
	// The guest has the first four, and JavaScript gives meaning to the rest.
	taken := []string{"logInfo", "logWarn", "logError", "signal", "then", "toJSON", "constructor", "__proto__"}
	for _, m := range slices.Concat(vaultAPI(), a) {
		compiled, err := m.compile()
		if err == nil && slices.Contains(taken, m.Name) {
			err = errors.New("the name is taken; choose another")
		}
		if err != nil {
			return nil, fmt.Errorf("API method %q: %w", m.Name, err)
		}
		taken, methods = append(taken, m.Name), append(methods, compiled)
	}
	return methods, nil
}

func (m Method) compile() (*method, error) {
	if !isIdentifier(m.Name) || slices.ContainsFunc(m.Params, func(name string) bool { return !isIdentifier(name) }) {
		return nil, errors.New("its name and those of its arguments must be identifiers, such as readFile")
	}
	if m.Capability != "" && !isCapability(m.Capability) {
		return nil, fmt.Errorf("a capability's name has 1 to %d letters, digits, dots, colons, hyphens and underscores", maxName)
	}
	c := &method{Method: m, function: reflect.ValueOf(m.Func)}
	if linked, ok := m.Func.(*pluginlink.Func); ok {
		return c, c.link(linked)
	}
	misshapen := fmt.Errorf("its Func is a %T; it must be func([instance,] context.Context, args...) ([result,] error)", m.Func)
	if c.function.Kind() != reflect.Func || c.function.IsNil() {
		return nil, misshapen
	}
	t := c.function.Type()
	in, out := slices.Collect(t.Ins()), slices.Collect(t.Outs())
	at := slices.Index(in, reflect.TypeFor[context.Context]())
	if at < 0 || at > 1 || t.IsVariadic() || len(out) == 0 || len(out) > 2 || out[len(out)-1] != reflect.TypeFor[error]() {
		return nil, misshapen
	}
	c.params = in[at+1:]
	if at == 1 {
		c.instance = in[0]
	}
	if len(c.params) > maxParams {
		return nil, fmt.Errorf("it takes more than %d arguments; pass a struct", maxParams)
	}
	if len(out) == 2 {
		c.result = out[0]
	}
	for i, param := range c.params {
		if param.Kind() != reflect.Pointer {
			c.required = i + 1
		}
		if m.Params == nil {
			c.Params = append(c.Params, fmt.Sprint("arg", i+1))
		}
	}
	if len(c.Params) != len(c.params) {
		return nil, fmt.Errorf("it names %d arguments, and its Func takes %d", len(c.Params), len(c.params))
	}
	return c, nil
}

func isIdentifier(name string) bool {
	return spelled(name, lower+upper+digits+"_") && !spelled(name[:1], digits)
}

// invoke decodes args, and calls the method on the instance that suits it.
func (m *method) invoke(ctx context.Context, instances []any, args []json.RawMessage) (any, error) {
	if m.linked != nil {
		return m.invokeLinked(ctx, args)
	}
	var in []reflect.Value
	if m.instance != nil {
		i := slices.IndexFunc(instances, func(v any) bool { return v != nil && reflect.TypeOf(v).AssignableTo(m.instance) })
		if i < 0 && m.instance == reflect.TypeFor[assets]() {
			lack := advice.Remarkf("", "api.%s is not available: the application keeps no vault", m.Name)
			return nil, failure(Unavailable, "%w", lack.With(advice.AddFlag("--vault DIR")))
		} else if i < 0 {
			lack := advice.Remarkf("", "api.%s is not available in this call: the application passed no instance for it", m.Name)
			return nil, failure(Unavailable, "%w", lack.With(advice.AddFlag("--resource DIR")))
		}
		in = append(in, reflect.ValueOf(instances[i]))
	}
	in = append(in, reflect.ValueOf(ctx))
	if len(args) > len(m.params) {
		return nil, failure(Invalid, "%s was given %d arguments", m.usage(), len(args))
	}
	for i, param := range m.params {
		value := reflect.New(param)
		if i < len(args) && string(args[i]) != "null" {
			if err := decodeArgument(args[i], value.Interface()); err != nil {
				return nil, failure(Invalid, "%s: %s: %.500s", m.usage(), m.Params[i], err)
			}
		} else if i < m.required && (i >= len(args) || param.Kind() != reflect.Pointer && param.Kind() != reflect.Interface) {
			return nil, failure(Invalid, "%s: %s is missing", m.usage(), m.Params[i])
		}
		in = append(in, value.Elem())
	}
	out := m.function.Call(in)
	if err, _ := out[len(out)-1].Interface().(error); err != nil || m.result == nil {
		return nil, err
	}
	if m.result.Kind() == reflect.Slice && m.result.Elem().Kind() != reflect.Uint8 && out[0].IsNil() {
		return reflect.MakeSlice(m.result, 0, 0).Interface(), nil // it is declared as an array
	}
	return out[0].Interface(), nil
}

func (m *method) usage() string { return "api." + m.Name + "(" + strings.Join(m.Params, ", ") + ")" }

// decodeArgument refuses unknown fields: a misspelled sha256 must not pass for no pin.
func decodeArgument(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		wanted := mismatch.Type.Kind().String()
		switch mismatch.Type.Kind() {
		case reflect.Struct, reflect.Map:
			wanted = "object"
		case reflect.Slice:
			wanted = "array"
		}
		return errors.New(strings.TrimSpace(fmt.Sprintf("%s has %s in place of %s", mismatch.Field, mismatch.Value, wanted)))
	} else if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
