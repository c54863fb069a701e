package sidecar

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestAMistakeIsNamedAsItWasTyped(t *testing.T) {
	for text, want := range map[string]string{
		`[]`:                                                  `expected an object, found a list`,
		`{"Args": []}`:                                        `unknown option "Args"; did you mean "args"?`,
		`{"timeout": 1}`:                                      `unknown option "timeout"; the options here are args, asRoot, ask, dir,`,
		`{"args": "ls"}`:                                      `args: expected a list, found a string`,
		`{"args": ["ls", 1]}`:                                 `args[1]: expected a string, found a number`,
		`{"args": [null]}`:                                    `args[0]: expected a string, found null`,
		`{"dir": "a", "dir": "b"}`:                            `dir: it is given twice`,
		`{"secrets": {"KEY": 12345}}`:                         `secrets.KEY: expected a string, found a number`,
		`{"session": 1.5}`:                                    `session: 1.5 is not a whole number`,
		`{"session": 1e30}`:                                   `session: 1e30 is not a whole number, or is out of range`,
		`{"input": "*"}`:                                      `input: illegal base64`,
		`{"narrow": {"network": {"alow": []}}}`:               `narrow.network: unknown option "alow"; did you mean "allow"?`,
		`{"narrow": {"limits": {"Time": "1s"}}}`:              `narrow.limits: unknown option "Time"; did you mean "time"?`,
		`{"narrow": {"limits": {"open_files": 9}}}`:           `narrow.limits: unknown option "open_files"; did you mean "openFiles"?`,
		`{"narrow": {"limits": {"time": "soon"}}}`:            `narrow.limits.time: `,
		`{"narrow": {"limits": {"memory": true}}}`:            `narrow.limits.memory: expected an amount`,
		`{"narrow": {"secrets": [{"name": "A", "x": true}]}}`: `narrow.secrets[0]: unknown option "x"`,
	} {
		if err := decode(json.RawMessage(text), new(protocol.RunParams)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestWhatOtherEncodersWriteIsRead(t *testing.T) {
	var got protocol.RunParams
	testenv.Check(t, decode(json.RawMessage(` { "\u0061rgs" : [ "\ud83d\ude00" ] , "session" : 4.0, "input": "\/w==", "narrow": null, "env": null } `), &got))
	if want := (protocol.RunParams{Args: []string{"😀"}, Session: 4, Input: []byte{255}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

// randomJSON gives a value that mostly has the shape of t.
func randomJSON(random *rand.Rand, t reflect.Type) any {
	strays := []any{nil, true, -1, 0, 1, 1.5, 1e300, "", "x", "2s", "AA==", []any{}, []any{nil}, map[string]any{}, map[string]any{"x": 1}}
	if random.IntN(25) == 0 || t == reflect.TypeFor[json.RawMessage]() {
		return strays[random.IntN(len(strays))]
	}
	switch t.Kind() {
	case reflect.Pointer:
		return randomJSON(random, t.Elem())
	case reflect.Struct:
		object := map[string]any{}
		for _, f := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && random.IntN(3) == 0 {
				object[name] = randomJSON(random, f.Type)
			}
		}
		return object
	case reflect.Map:
		return map[string]any{"k": randomJSON(random, t.Elem())}
	case reflect.Slice:
		return []any{randomJSON(random, t.Elem()), randomJSON(random, t.Elem())}[:random.IntN(3)]
	case reflect.String:
		return "a\"\\é"
	case reflect.Bool:
		return true
	}
	return random.IntN(100)
}

// Whatever is accepted means what it does to encoding/json, and no refusal speaks of Go.
func TestDecodingAgreesWithEncodingJSON(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(3, 4)), 0
	goName := regexp.MustCompile(`Go |json:|protocol\.|int64|reflect|unmarshal`)
	for range 400 {
		for _, params := range []any{
			protocol.OpenParams{}, protocol.RunParams{}, protocol.ScriptParams{}, protocol.PluginParams{}, protocol.PluginCallParams{}, protocol.SubmitParams{},
		} {
			kind := reflect.TypeOf(params)
			text, _ := json.Marshal(randomJSON(random, kind))
			ours, theirs := reflect.New(kind).Interface(), reflect.New(kind).Interface()
			if err := decode(text, ours); err != nil {
				if goName.MatchString(err.Error()) {
					t.Fatalf("%s: %v", text, err)
				}
				continue
			}
			accepted++
			decoder := json.NewDecoder(strings.NewReader(string(text)))
			decoder.UseNumber()
			if err := decoder.Decode(theirs); err != nil || !reflect.DeepEqual(ours, theirs) {
				t.Fatalf("%s\n got %+v\nwant %+v, %v", text, ours, theirs, err)
			}
		}
	}
	if accepted < 500 {
		t.Errorf("only %d were accepted", accepted)
	}
}

// The methods are not run, since they would act on whatever paths and hosts the fuzzer thinks of.
func FuzzParams(f *testing.F) {
	f.Add(`{"args":["a"],"narrow":{"limits":{"time":"1s"},"secrets":[{"name":"A"}]},"input":"AA==","env":{"A":"b"}}`)
	f.Add(`{"source":"1","codeMode":{"tools":[{"name":"a","maxCalls":{"":1}}],"budget":{"sleep":"1s"}}}`)
	f.Add(`{"protocol":1,"policyVars":{"a":[1]},"capacity":{"live":1}}`)
	f.Fuzz(func(_ *testing.T, text string) {
		if !json.Valid([]byte(text)) {
			return
		}
		_ = checkVersion(json.RawMessage(text))
		for _, into := range []any{new(protocol.OpenParams), new(protocol.RunParams), new(protocol.ScriptParams), new(protocol.PluginParams), new(protocol.SubmitParams)} {
			_ = decode(json.RawMessage(text), into)
		}
	})
}

// A request that lacks what it needs is refused, and never panics.
func TestEveryMethodSurvivesEmptyParameters(t *testing.T) {
	t.Setenv("HUTCH_URL", "not a URL") // so that no server is asked
	c, s := openClient(t, protocol.OpenParams{}), &server{methods: map[string]method{}}
	s.addMethods()
	for name := range s.methods {
		if name == string(protocol.OpenBrowser) {
			continue // it would start one
		}
		if _, err := c.conn.Call(context.Background(), name, nil); err != nil && strings.Contains(err.Error(), "panicked") {
			t.Error(err)
		}
	}
}
