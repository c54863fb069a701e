package images

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hutch-sandbox/hutch/internal/layer/drafts"
	"github.com/hutch-sandbox/hutch/internal/layer/unpack"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// sandboxFiles are those that hutch gives each sandbox. A guest's changes to them would suit no other.
var sandboxFiles = []string{"etc/hosts", "etc/hostname", "etc/resolv.conf", "etc/apt/apt.conf.d/00hutch"}

// Commit makes an image of a draft's, with what the draft's runs have changed in it as one more layer. Their changes beneath
// grants are no part of that. The draft stays as it is.
func Commit(ctx context.Context, draft, name string) (*Image, error) {
	if _, err := ParseName(name); err != nil {
		return nil, err
	}
	d, err := drafts.Open(ctx, draft)
	if err != nil {
		return nil, err
	}
	defer d.Close() // until then it keeps its image in the store
	root, base := d.Root()
	if base.ID == "" {
		return nil, advice.Remarkf("", "the draft %s has no image to commit", draft).
			With(advice.Cure{Text: "start a draft with {}", Setting: advice.Image})
	}
	s, err := locate()
	if err != nil {
		return nil, err
	}
	config, err := os.ReadFile(s.config(base.ID))
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w: %s, which lay beneath the draft %s", ErrMissing, Short(base.Name), draft)
	} else if err != nil {
		return nil, err
	}
	limit, err := Limit()
	if err != nil {
		return nil, err
	}
	file, err := TempFile(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	diffID, size, err := pack(ctx, file, root.Upper, limit)
	if err == nil && size.Files > 0 {
		config, err = withLayer(config, diffID)
	}
	if err != nil {
		return nil, fmt.Errorf("draft %s: %w", draft, Explain(err, limit))
	}
	open := func(context.Context, int) (io.ReadCloser, error) {
		_, err := file.Seek(0, io.SeekStart)
		return io.NopCloser(file), err
	}
	return Add(ctx, Source{Names: []string{name}, Config: config, Open: open, Local: true})
}

func pack(ctx context.Context, out io.Writer, upper string, limit unpack.Size) (diffID string, size unpack.Size, err error) {
	hash := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(out, hash), 128<<10)
	omit := func(name string) bool { return slices.Contains(sandboxFiles, name) }
	if size, err = unpack.Pack(ctx, buffered, upper, omit, limit); err == nil {
		err = buffered.Flush()
	}
	return fmt.Sprintf("%s%x", digestPrefix, hash.Sum(nil)), size, err
}

// withLayer gives a configuration with one more layer, and with all that hutch does not use as it was.
func withLayer(content []byte, diffID string) ([]byte, error) {
	c, err := parseConfig(content)
	if err != nil {
		return nil, err
	}
	var old map[string]json.RawMessage
	if err := json.Unmarshal(content, &old); err != nil {
		return nil, err
	}
	var history []any
	_ = json.Unmarshal(old["history"], &history) // which is optional
	now := time.Now().UTC().Format(time.RFC3339)
	fields := map[string]any{
		"created": now,
		"rootfs":  map[string]any{"type": "layers", "diff_ids": append(c.RootFS.DiffIDs, diffID)},
		"history": append(history, map[string]string{"created": now, "created_by": "hutch image commit"}),
	}
	replaced := slices.Collect(maps.Keys(fields))
	for key, value := range old { // Go's decoder takes a key in any case
		if !slices.ContainsFunc(replaced, func(other string) bool { return strings.EqualFold(key, other) }) {
			fields[key] = value
		}
	}
	return json.Marshal(fields)
}
