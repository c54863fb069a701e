package registry

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// helperTime is how long a credential helper may take. It may be asking a person for a passphrase.
const helperTime = 2 * time.Minute

// login is the user's for one registry. It is looked up once, when the registry first asks.
type login struct {
	registry string

	mu      sync.Mutex
	looked  bool
	found   auth.Credential
	file    string // that it was found by
	trouble error  // with a file or a helper
}

// credential never fails, since a broken helper should not keep anyone from a public image.
func (l *login) credential(ctx context.Context, _ string) (auth.Credential, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.looked {
		l.looked = true
		l.lookUp(ctx)
	}
	return l.found, nil
}

func (l *login) lookUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, helperTime)
	defer cancel()
	for _, file := range loginFiles() {
		found, err := readLogin(ctx, file, l.registry)
		if err != nil && l.trouble == nil {
			l.trouble = fmt.Errorf("%s: %w", file, err)
		}
		if found != auth.EmptyCredential {
			l.found, l.file = found, file
			return
		}
	}
}

func readLogin(ctx context.Context, file, registry string) (found auth.Credential, err error) {
	keys := []string{registry}
	if registry == dockerHub { // Docker has an old address for it, and Podman its name
		keys = []string{credentials.ServerAddressFromRegistry(registry), registry, "index.docker.io"}
	}
	store, err := credentials.NewStore(file, credentials.StoreOptions{})
	for _, key := range keys {
		if err == nil && found == auth.EmptyCredential {
			found, err = store.Get(ctx, key)
		}
	}
	if err != nil && strings.Contains(err.Error(), "invalid config format") { // the library goes on to quote the secret
		err = errors.New("it is not JSON in Docker's form, where auth is USER:PASSWORD in base64")
	}
	return found, err
}

// refusal says why the registry may have refused, and what to do.
func (l *login) refusal() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.file != "":
		return fmt.Sprintf("check the name, and that the login from %s is current and may read it", l.file)
	case l.trouble != nil:
		return "your login could not be read from " + printable(l.trouble.Error())
	}
	return fmt.Sprintf("check the name, or log in with `docker login %s` or `podman login %[1]s`", l.registry)
}

// loginFiles gives Docker's, and then those of Podman, Buildah and Skopeo.
func loginFiles() (files []string) {
	if named := os.Getenv("REGISTRY_AUTH_FILE"); named != "" {
		files = append(files, named)
	}
	config, _ := os.UserConfigDir()
	for _, place := range [][2]string{{dockerDir(), "config.json"}, {os.Getenv("XDG_RUNTIME_DIR"), "containers/auth.json"}, {config, "containers/auth.json"}} {
		if place[0] != "" {
			files = append(files, filepath.Join(place[0], place[1]))
		}
	}
	return files
}

// dockerDir gives the folder of Docker's settings, or "".
func dockerDir() string {
	if dir := os.Getenv("DOCKER_CONFIG"); dir != "" {
		return dir
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".docker")
}

// certificateDirs gives the folders in which Docker looks for a registry's certificates, the user's last.
func certificateDirs(registry string) []string {
	dirs := []string{filepath.Join("/etc/docker/certs.d", registry)}
	if dir := dockerDir(); dir != "" {
		dirs = append(dirs, filepath.Join(dir, "certs.d", registry))
	}
	return dirs
}

// certificates adds the authorities in *.crt to the system's, and has the client's in *.cert and *.key.
func certificates(registry string) (*tls.Config, error) {
	config := &tls.Config{}
	for _, dir := range certificateDirs(registry) {
		entries, _ := os.ReadDir(dir) // /etc/docker may be for root alone
		for _, entry := range entries {
			file := filepath.Join(dir, entry.Name())
			if err := addCertificate(config, file); err != nil {
				return nil, fmt.Errorf("the certificate %s: %w", file, err)
			}
		}
	}
	return config, nil
}

func addCertificate(config *tls.Config, file string) error {
	switch filepath.Ext(file) {
	case ".cert":
		pair, err := tls.LoadX509KeyPair(file, strings.TrimSuffix(file, ".cert")+".key")
		if err != nil {
			return err
		}
		config.Certificates = append(config.Certificates, pair)
	case ".crt":
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if config.RootCAs == nil {
			if config.RootCAs, err = x509.SystemCertPool(); err != nil {
				return err
			}
		}
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return errors.New("it is not in PEM form")
		}
	}
	return nil
}
