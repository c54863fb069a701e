package archive

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"

	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// blob is a file in an archive.
type blob struct {
	name   string
	digest string // or "", if the archive does not say
}

func (b blob) failure(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // without the stranger's name, unquoted
	}
	return fmt.Errorf("%q: %w", advice.Clip(b.name, 200), err)
}

// blob gives a reader that checks the digest at the end.
func (l loader) blob(b blob) (io.ReadCloser, error) {
	file, err := l.open(b.name)
	if err != nil {
		return nil, b.failure(err)
	}
	if b.digest == "" {
		return file, nil
	}
	return &checked{ReadCloser: file, blob: b, hash: sha256.New()}, nil
}

type checked struct {
	io.ReadCloser
	blob
	hash hash.Hash
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.hash.Write(p[:n])
	if err == io.EOF && fmt.Sprintf("sha256:%x", c.hash.Sum(nil)) != c.digest {
		err = c.failure(errors.New("it is damaged or forged: its content does not match its digest"))
	}
	return n, err
}

// content reads a configuration, a manifest or an index.
func (l loader) content(b blob) ([]byte, error) {
	file, err := l.blob(b)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, images.MaxConfig+1))
	if len(content) > images.MaxConfig {
		return nil, b.failure(fmt.Errorf("it is larger than %s", units.FormatSize(images.MaxConfig)))
	}
	return content, err
}

func (l loader) decode(b blob, into any) error {
	content, err := l.content(b)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, into); err != nil {
		return b.failure(err)
	}
	return nil
}
