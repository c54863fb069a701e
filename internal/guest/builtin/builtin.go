// Package builtin joins the embedded runtime's JavaScript to the Go that does its heavy work. Each package
// beneath this one offers a set of plain functions, and JavaScript gets them with natives.builtin(name).
//
// A function's parameters and its result, which may be followed by an error, are converted by their types:
//
//	Go                       JavaScript
//	bool, int, float64       boolean, number; every size of integer works
//	string                   string; a lone surrogate is three bytes that aren't UTF-8
//	[]byte                   in: an ArrayBuffer or any view of one; out: a new Uint8Array
//	another slice            array
//	struct                   object, whose keys are the json tags, or the fields' names; embedded structs are flattened
//	pointer or interface     an opaque handle, which holds the value until JavaScript drops it
//
// Null and undefined are the zero value, and nil is undefined. A field tagged omitempty is left out when it is zero.
// A []byte that JavaScript gave is its memory and no copy: it may be written to, and must not be kept. A panic is an error.
//
// These packages are initialised in every program that links hutch, so they must do no work until they are called.
package builtin

import "fmt"

// Functions holds functions by their names in JavaScript.
type Functions map[string]any

var offered = map[string]func() Functions{}

// Offer is for the initialiser of package compile, which names every set. The function is called when a script first needs the set.
func Offer(name string, functions func() Functions) { offered[name] = functions }

// Find gives the set that was offered under a name.
func Find(name string) (Functions, error) {
	functions, ok := offered[name]
	if !ok {
		return nil, fmt.Errorf("this program was built without %s", name)
	}
	return functions(), nil
}

// An Error says what JavaScript is to throw. Any other error becomes a plain Error.
type Error struct {
	// Name is TypeError, RangeError or SyntaxError for that class. Any other is only the name of a plain Error.
	Name string
	// Code, unless it is empty, is the error's code, such as Z_DATA_ERROR.
	Code    string
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an [Error] that has no code.
func Errorf(name, format string, args ...any) error {
	return &Error{Name: name, Message: fmt.Sprintf(format, args...)}
}
