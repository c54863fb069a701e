package wire_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

func Example() {
	key, _ := wire.ParseKey("secret")
	header, now := http.Header{}, time.Unix(1700000000, 0)
	key.Sign(header, "e1", nil, now)
	fmt.Println(header.Get(wire.SignatureHeader))
	fmt.Println(key.Verify(header, "e2", nil, now))
	// Output:
	// 70c65a1a7d3b5c9d6600ec8e8f06f361fe4c5dd22f0cb7ad4af214a5287b201c
	// bad-signature
}

func TestPublishedSignatures(t *testing.T) {
	for _, c := range []struct {
		secret, id string
		at         int64
		body, want string
	}{
		{"secret", "e1", 1700000000, `{"command":["echo hi"],"execId":"e1"}`, "ae2e0f9e8b8242ff264a812096dc603ff93f8bef391af5cd6a553d54b2b15c8a"},
		{"base64:AAECAwQFBgcICQoLDA0ODw==", "a:r-0:s:fn-1", 1700000300, `{"status":"running","events":[],"cursor":0}`, "58fe4af477de66bcc3c6bc28b9383d730d08416c6ccd73cbb7357dd0c212d836"},
	} {
		key, err := wire.ParseKey(c.secret)
		testenv.Check(t, err)
		header := http.Header{}
		key.Sign(header, c.id, []byte(c.body), time.Unix(c.at, 0))
		if header.Get(wire.SignatureHeader) != c.want {
			t.Errorf("%s: got %s", c.id, header.Get(wire.SignatureHeader))
		}
	}
}

func TestVerify(t *testing.T) {
	key, _ := wire.ParseKey("secret")
	signed, now := http.Header{}, time.Unix(1700000000, 0)
	key.Sign(signed, "e1", []byte("body"), now)
	for name, c := range map[string][2]error{
		"fresh":          {key.Verify(signed, "e1", []byte("body"), now.Add(300*time.Second)), nil},
		"early":          {key.Verify(signed, "e1", []byte("body"), now.Add(-300*time.Second)), nil},
		"stale":          {key.Verify(signed, "e1", []byte("body"), now.Add(301*time.Second)), wire.ErrStale},
		"future":         {key.Verify(signed, "e1", []byte("body"), now.Add(-301*time.Second)), wire.ErrStale},
		"other body":     {key.Verify(signed, "e1", []byte("bodY"), now), wire.ErrBadSignature},
		"the routed key": {key.Routed().Verify(signed, "e1", []byte("body"), now), wire.ErrBadSignature},
		"no headers":     {key.Verify(http.Header{}, "e1", nil, now), wire.ErrMissing},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
	wire.Key{}.Sign(signed, "e1", nil, now)
	if (wire.Key{}).Verify(signed, "e1", nil, now) == nil {
		t.Error("the zero key verifies")
	}
	for _, secret := range []string{"", "base64:", "base64:%%"} {
		if _, err := wire.ParseKey(secret); err == nil {
			t.Errorf("the secret %q was taken", secret)
		}
	}
	if shown := fmt.Sprintf("%v %+v", key, key); strings.Contains(shown, "115") {
		t.Errorf("a key prints as %s", shown)
	}
}

func TestSyntheticResultHasTheAgreedShape(t *testing.T) {
	got, _ := json.Marshal(wire.Result{ExecID: "e", SyntheticFailure: &wire.Failure{Reason: wire.SandboxDead}})
	if want := `{"execId":"e","exitCode":null,"stdout":"","stderr":"","durationMs":null,"timedOut":false,"syntheticFailure":{"reason":"sandbox-dead"}}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func FuzzOnlyTheSignatureVerifies(f *testing.F) {
	f.Add("e1", "1700000000", "00", []byte("x"))
	f.Add("a:1", "-9223372036854775808", "", []byte{})
	key, _ := wire.ParseKey("secret")
	f.Fuzz(func(t *testing.T, id, timestamp, signature string, body []byte) {
		now, right := time.Unix(1700000000, 0), http.Header{}
		key.Sign(right, id, body, now)
		guess := http.Header{wire.TimestampHeader: {timestamp}, wire.SignatureHeader: {signature}}
		if key.Verify(right, id, body, now) != nil || key.Verify(guess, id, body, now) == nil && signature != right.Get(wire.SignatureHeader) {
			t.Error("the wrong message verifies")
		}
	})
}
