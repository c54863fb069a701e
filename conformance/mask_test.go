//go:build linux

package conformance_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

const signingKey = "Correct-Horse-Battery"

func withKey(t *testing.T, in commander, argv ...string) *hutch.Cmd {
	cmd := command(t, in, argv...)
	cmd.Env, cmd.SecretEnv = []string{"KEY=overridden"}, []string{"KEY=" + signingKey}
	return cmd
}

func TestSecretVariablesAreMasked(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, policy.Default())
	for _, in := range []commander{runner, open(t, runner)} {
		// The first read takes 512 bytes, and so splits the value.
		cmd := withKey(t, in, sh(`printf '%505s%s\n' '' "$KEY"; printf %s "$KEY" | base64; echo "$PEM" >&2; printf '%s Corre' ${#KEY}`)...)
		cmd.SecretEnv = append(cmd.SecretEnv, "PEM=first line\nsecond line", "PIN=123")
		var streamed strings.Builder
		cmd.Stdout = &streamed
		res := run(t, cmd)
		wantEqual(t, "stdout", strings.TrimSpace(streamed.String()), "***\n***\n21 Corre")
		wantEqual(t, "stderr", res.Stderr, "***\n***\n")
		wantNote(t, res.Sandbox, "the value of PIN is not masked")
	}
}

func TestACutShowsNoPartOfASecretVariable(t *testing.T) {
	t.Parallel()
	res := run(t, withKey(t, newRunner(t, policy.Policy{Limits: policy.Limits{Output: 15}}), sh(`echo "key: $KEY"`)...))
	wantError(t, res, hutch.OutputLimit, 137, "limits.output")
	wantEqual(t, "stdout", res.Stdout, "key: ***")
}

func TestSecretVariablesAreMaskedInErrorsAndDenials(t *testing.T) {
	long(t) // and the emulated machines have no getent
	t.Parallel()
	runner := newRunner(t, policy.Default())
	malformed := command(t, runner, "true")
	malformed.SecretEnv = []string{signingKey}
	for want, cmd := range map[string]*hutch.Cmd{
		"***: command not found": withKey(t, runner, signingKey),
		"--allow-net ***":        withKey(t, runner, sh(`getent hosts "$KEY.example.com"`)...),
		"entry 0 of SecretEnv":   malformed,
	} {
		text, _ := json.Marshal(run(t, cmd))
		if !strings.Contains(string(text), want) || strings.Contains(strings.ToLower(string(text)), "horse") {
			t.Errorf("want %q and no value in %s", want, text)
		}
	}
}
