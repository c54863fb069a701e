//go:build unix

package parity

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/script"
)

// Keys, signatures and ciphertexts that differ in each run can't be compared, so each runtime checks the other's.
func TestCryptoInteroperates(t *testing.T) {
	requirePeer(t, script.Node)
	source, err := os.ReadFile("testdata/crypto/interop/exchange.js")
	testenv.Check(t, err)
	runner := newRunner(t)
	for maker, checker := range map[script.Runtime]script.Runtime{script.Embedded: script.Node, script.Node: script.Embedded} {
		t.Run("made by "+string(maker), func(t *testing.T) {
			s := script.Script{Name: "exchange.js", Source: string(source), Runtime: maker}
			made, _, err := script.Eval[map[string]json.RawMessage](t.Context(), runner, s)
			testenv.Check(t, err)
			s.Runtime, s.Context = checker, made
			right, _, err := script.Eval[map[string]bool](t.Context(), runner, s)
			testenv.Check(t, err)
			if len(made) == 0 {
				t.Fatal("nothing was made")
			}
			for name, value := range made {
				if !right[name] {
					t.Errorf("%s refuses %s: %s", checker, name, value)
				}
			}
		})
	}
}

func TestCryptoNamesWhatItLacks(t *testing.T) {
	runner := newRunner(t)
	for lacking, call := range map[string]string{
		"blake2b512":          `c.createHash("blake2b512")`,
		"aes-128-ccm":         `c.createCipheriv("aes-128-ccm", "k", "i")`,
		"createDiffieHellman": `c.createDiffieHellman(2048)`,
		"secp256k1":           `c.generateKeyPairSync("ec", { namedCurve: "secp256k1" })`,
		"512 bits":            `c.generateKeyPairSync("rsa", { modulusLength: 512 })`,
		"Ed448": `c.createPublicKey({ key: "3043300506032b6571033a00" + "00".repeat(57), encoding: "hex",
			format: "der", type: "spki" })`,
		"X448": `c.subtle.generateKey("X448", true, ["deriveBits"])`,
		"65537": `c.subtle.generateKey({ name: "RSA-PSS", hash: "SHA-1", modulusLength: 2048, publicExponent: Uint8Array.of(3) },
			true, ["sign"])`,
		"saltLength of 0": `c.sign("sha1", "a", { key: c.generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey,
			padding: c.constants.RSA_PKCS1_PSS_PADDING, saltLength: 0 })`,
	} {
		_, err := script.Run(t.Context(), runner, script.Script{Source: `const c = require("node:crypto"); return ` + call})
		if err == nil || !strings.Contains(err.Error(), lacking) || !strings.Contains(err.Error(), "Runtime: node") {
			t.Errorf("%s: got %v", lacking, err)
		}
	}
}
