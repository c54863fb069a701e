package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hutch-sandbox/hutch/internal/config/textfile"
	"github.com/hutch-sandbox/hutch/internal/hutchd/datadir"
	"github.com/hutch-sandbox/hutch/internal/hutchd/server"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/policy/file"
)

const (
	defaultTenant = "default"
	maxTenantFile = 4 << 20
	// minToken is for the tenants' file. The server has no limit on guesses.
	minToken = 16
)

// tenantEntry is one tenant in the file. What it leaves out is the server's, but for the workspace.
type tenantEntry struct {
	Tokens       []string `yaml:"tokens"`
	TokenFile    string   `yaml:"tokenFile"`
	Policy       string   `yaml:"policy"`
	Workspace    string   `yaml:"workspace"`
	Images       []string `yaml:"images"`
	AllowAsRoot  *bool    `yaml:"allowAsRoot"`
	CPUs         *float64 `yaml:"cpus"`
	GPUs         *int     `yaml:"gpus"`
	SecretPrefix string   `yaml:"secretPrefix"`
	StoredOutput string   `yaml:"storedOutput"`
}

// loadTenants gives the default tenant, which the flags describe, and those in the file.
func (o *options) loadTenants(data dataDir, policyFile string) (tenants []server.Tenant, err error) {
	first := server.Tenant{Name: defaultTenant, Ceiling: o.ceiling, StoredOutput: o.storedOutput}
	if first.Ceiling.Policy, err = o.policy.Policy(machine.DefaultPolicy()); err != nil {
		return nil, err
	} else if len(o.policy.Overrides) > 0 {
		return nil, errors.New("--env cannot set a variable that steers a loader or a runtime; put it in the --policy file")
	}
	if o.backend.workspace != "" {
		first.Ceiling.Workspace = "."
	}
	token := strings.TrimSpace(os.Getenv("HUTCH_TOKEN"))
	if token == "" {
		if token, err = data.random(datadir.TokenFile); err != nil {
			return nil, fmt.Errorf("cannot get the token: %w", err)
		}
	}
	first.Tokens = []string{token}
	if err := checkAndReadSecrets(&first, ""); err != nil {
		return nil, err
	}
	entries, err := readTenants(o.tenants)
	if err != nil {
		return nil, err
	}
	tenants = []server.Tenant{first}
	secret, rules := []string{o.tenants, o.tlsKey, sqliteFile(o.database), o.server.Sandboxes.SnapshotDir}, []string{policyFile}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[name]
		entry.TokenFile, entry.Policy = beside(o.tenants, entry.TokenFile), beside(o.tenants, entry.Policy)
		secret, rules = append(secret, entry.TokenFile), append(rules, entry.Policy)
		tenant, err := entry.tenant(name, first)
		if err == nil {
			err = checkAndReadSecrets(&tenant, entry.SecretPrefix)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: tenant %.70q: %w", o.tenants, name, err)
		}
		tenants = append(tenants, tenant)
	}
	return tenants, o.keepPrivate(tenants, data, secret, rules)
}

// beside resolves a name that the file has in it.
func beside(file, name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file), name)
}

var yamlType = regexp.MustCompile(` in type \S+.*|main\.tenantEntry|struct \{.*\}`)

func readTenants(name string) (map[string]tenantEntry, error) {
	if name == "" {
		return nil, nil
	}
	text, err := textfile.Read(name, maxTenantFile)
	if err != nil {
		return nil, err
	}
	if plain, err := textfile.JSON(text); err == nil && bytes.HasPrefix(bytes.TrimSpace(plain), []byte("{")) {
		text = bytes.ReplaceAll(plain, []byte("\t"), []byte(" "))
	}
	var top struct {
		Tenants map[string]tenantEntry `yaml:"tenants"`
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&top); err != nil && err != io.EOF {
		return nil, fmt.Errorf("%s: %s; it has tenants, each with tokens or tokenFile, and any of policy, workspace, images, allowAsRoot, cpus, gpus, storedOutput and secretPrefix",
			name, yamlType.ReplaceAllString(strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:\n  "), ""))
	}
	var more any
	if err := decoder.Decode(&more); err != io.EOF && (err != nil || more != nil) {
		return nil, fmt.Errorf("%s has more than one document", name)
	}
	if top.Tenants == nil {
		return nil, fmt.Errorf("%s is empty; for no tenants, leave out --tenants or write tenants: {}", name)
	}
	return top.Tenants, nil
}

var validTenant = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// tenant lays the entry over the default tenant.
func (e tenantEntry) tenant(name string, base server.Tenant) (t server.Tenant, err error) {
	ceiling := base.Ceiling
	t = server.Tenant{Name: name, Tokens: e.Tokens, Ceiling: ceiling, StoredOutput: base.StoredOutput}
	if e.StoredOutput != "" {
		if t.StoredOutput, err = parseSize(e.StoredOutput); err != nil {
			return t, fmt.Errorf("storedOutput: %w", err)
		}
	}
	if e.TokenFile != "" {
		token, err := readLine(e.TokenFile)
		if err != nil {
			return t, err
		}
		t.Tokens = append(t.Tokens, token)
	}
	t.Ceiling.Workspace = ""
	if e.Workspace != "" {
		t.Ceiling.Workspace = path.Clean(e.Workspace)
	}
	t.Ceiling.CPUs, t.Ceiling.GPUs = *cmp.Or(e.CPUs, &ceiling.CPUs), *cmp.Or(e.GPUs, &ceiling.GPUs)
	t.Ceiling.AsRoot = *cmp.Or(e.AllowAsRoot, &ceiling.AsRoot)
	switch {
	case name == defaultTenant:
		return t, errors.New("that tenant is described by the flags; choose another name")
	case !validTenant.MatchString(name):
		return t, errors.New("a name has up to 64 letters, digits and . _ -, and starts with a letter or a digit")
	case len(t.Tokens) == 0 || slices.ContainsFunc(t.Tokens, func(token string) bool { return len(token) < minToken }):
		return t, fmt.Errorf("it needs tokens or a tokenFile, and each token at least %d characters", minToken)
	case e.Workspace != "" && ceiling.Workspace == "":
		return t, errors.New("workspace is a path beneath the server's root, so start hutchd with --workspace")
	case e.Workspace != "" && !fs.ValidPath(t.Ceiling.Workspace):
		return t, errors.New("workspace must be a relative path beneath --workspace")
	case !(t.Ceiling.CPUs >= 0) || t.Ceiling.GPUs < 0:
		return t, errors.New("cpus and gpus must not be negative")
	case len(e.Images) > 0:
		t.Ceiling.Images = e.Images
	}
	if e.Policy != "" {
		t.Ceiling.Policy, err = file.Load(e.Policy, ceiling.Policy, nil)
	}
	return t, err
}

// checkAndReadSecrets checks a tenant's tokens, and reads its secrets from the environment.
func checkAndReadSecrets(t *server.Tenant, secretPrefix string) error {
	if slices.ContainsFunc(t.Tokens, func(token string) bool {
		return token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
	}) {
		return errors.New("a token is empty, or holds a space or a character that is not ASCII")
	}
	t.Secrets = map[string]string{}
	for _, secret := range t.Ceiling.Policy.Secrets {
		value, ok := os.LookupEnv(secretPrefix + secret.Name)
		t.Secrets[secret.Name] = value
		if !ok {
			return fmt.Errorf("the secret %s is not set in the environment; export it first", secretPrefix+secret.Name)
		}
	}
	return nil
}
