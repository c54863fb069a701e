package images

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const (
	// MaxConfig is the most bytes in an image's configuration, and in a manifest or an index.
	MaxConfig = 4 << 20
	// MaxLayers is about Docker's limit.
	MaxLayers = 127

	maxSettings = 128 << 10 // bytes of variables and working directory, which every run reads

	digestPrefix = "sha256:"
	hexadecimal  = digits + "abcdef"
)

// Digest gives the digest of content.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return digestPrefix + hex.EncodeToString(sum[:])
}

// IsDigest says whether text is a SHA-256 digest, and so whether what follows its colon is safe as a file's name.
func IsDigest(text string) bool {
	sum, ok := strings.CutPrefix(text, digestPrefix)
	return ok && len(sum) == 2*sha256.Size && only(sum, hexadecimal)
}

func sumOf(digest string) string { return strings.TrimPrefix(digest, digestPrefix) }

// config is what hutch uses of an image's configuration.
type config struct {
	Platform
	Created string
	Config  struct {
		Env        []string
		WorkingDir string
	}
	RootFS struct {
		Type    string
		DiffIDs []string `json:"diff_ids"`
	}
}

func parseConfig(content []byte) (*config, error) {
	if len(content) > MaxConfig {
		return nil, fmt.Errorf("its configuration is larger than %s", units.FormatSize(MaxConfig))
	}
	var c config
	if err := json.Unmarshal(content, &c); err != nil {
		return nil, fmt.Errorf("its configuration is not an image's: %w", err)
	}
	layers := c.RootFS.DiffIDs
	switch {
	case c.RootFS.Type != "layers" || len(layers) == 0:
		return nil, errors.New("its configuration names no layers, so it has no files to run")
	case len(layers) > MaxLayers:
		return nil, fmt.Errorf("it has %d layers, and the most is %d", len(layers), MaxLayers)
	case len(strings.Join(c.Config.Env, " "))+len(c.Config.WorkingDir) > maxSettings:
		return nil, fmt.Errorf("its variables are larger than %s", units.FormatSize(maxSettings))
	}
	for _, digest := range layers {
		if !IsDigest(digest) {
			return nil, fmt.Errorf("its layer %q has no SHA-256 digest", advice.Clip(digest, 100))
		}
	}
	_, err := Choose([]Platform{c.Platform})
	return &c, err
}

// chains names each layer by itself and all beneath it, since what it unpacks to depends on those.
func (c *config) chains() []string {
	chains := []string{c.RootFS.DiffIDs[0]}
	for i, digest := range c.RootFS.DiffIDs[1:] {
		chains = append(chains, Digest([]byte(chains[i]+" "+digest)))
	}
	return chains
}

// record leaves out the settings that no process could be given.
func (c *config) record() record {
	r := record{Version: version, Layers: c.chains()}
	if created, err := time.Parse(time.RFC3339, c.Created); err == nil && created.Year() > 1 && created.Year() < 9999 {
		r.Created = created.UTC()
	}
	for _, variable := range c.Config.Env {
		if strings.IndexByte(variable, '=') > 0 && !strings.Contains(variable, "\x00") {
			r.Env = append(r.Env, variable)
		}
	}
	if dir := c.Config.WorkingDir; dir != "" && !strings.Contains(dir, "\x00") {
		r.Dir = path.Join("/", dir)
	}
	return r
}
