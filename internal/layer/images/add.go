package images

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hutch-sandbox/hutch/internal/layer/unpack"
)

// Source is an image on its way into the store.
type Source struct {
	Names  []string // at least one, as users type them. Each leaves the image that had it
	Config []byte   // as the image has it. Its diff_ids say what each layer must unpack to
	// Open gives the tar file of a layer, which may be compressed. It is called only for those that the store
	// lacks, perhaps for several at once. Each is read to its end, so a reader may check a digest there.
	Open func(ctx context.Context, index int) (io.ReadCloser, error)

	Local    bool   // reading is quick, so no layer is fetched ahead
	Volatile bool   // the image need not survive a crash of the host
	Store    string // in place of the user's
}

// Add unpacks an image, and gives it under its first name. After an error the store is sound, and keeps the layers that
// were complete until it is next collected.
func Add(ctx context.Context, source Source) (*Image, error) {
	if len(source.Names) == 0 {
		return nil, errors.New("an image needs a name")
	}
	var names []string
	for _, typed := range source.Names {
		name, err := ParseName(typed)
		if err != nil {
			return nil, err
		}
		names = append(names, name.String())
	}
	limit, err := Limit()
	if err != nil {
		return nil, err
	}
	s := in(source.Store)
	if source.Store == "" {
		if s, err = locate(); err != nil {
			return nil, err
		}
	}
	image, err := s.add(ctx, source, names, limit)
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", Short(names[0]), Explain(err, limit))
	}
	if own, _ := locate(); s == own { // only there are the drafts known
		_ = s.collect() // an image that has just lost its name. The next collector tries again
	}
	return image, nil
}

func (s store) add(ctx context.Context, source Source, names []string, limit unpack.Size) (*Image, error) {
	c, err := parseConfig(source.Config)
	if err != nil {
		return nil, err
	}
	w, err := s.write(ctx)
	if err != nil {
		return nil, err
	}
	defer w.close()
	w.volatile = source.Volatile
	id, r := Digest(source.Config), c.record()
	if r.Size, err = w.addLayers(ctx, source, c, limit); err != nil {
		return nil, err
	}
	if err := w.create(s.config(id), source.Config); err != nil {
		return nil, err
	}
	if err := w.create(s.record(id), r); err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := w.publish(s.tag(name), tag{version, name, id}, os.Rename); err != nil {
			return nil, err
		}
	}
	return s.image(names[0], id)
}

// addLayers unpacks those that the store lacks, each over those before it, and gives the bytes in all.
func (w *writer) addLayers(ctx context.Context, source Source, c *config, limit unpack.Size) (int64, error) {
	chains := c.chains()
	var missing []int
	for i, chain := range chains {
		if _, err := w.sizeOf(chain); errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, i)
		}
	}
	open := source.Open
	if !source.Local && len(missing) > 1 {
		ahead := w.fetchAhead(ctx, source, missing, limit.Stream())
		defer ahead.close()
		ctx, open = ahead.ctx, ahead.open
	}
	left := limit
	var lowers []string
	for i, chain := range chains {
		size, err := w.sizeOf(chain)
		if errors.Is(err, fs.ErrNotExist) {
			var stream io.ReadCloser
			if stream, err = open(ctx, i); err == nil {
				size, err = w.addLayer(ctx, stream, pending{c.RootFS.DiffIDs[i], chain, lowers, left})
				_ = stream.Close()
			}
		}
		if err != nil && ctx.Err() != nil {
			return 0, context.Cause(ctx)
		} else if err != nil {
			return 0, fmt.Errorf("layer %d: %w", i+1, err)
		}
		left = unpack.Size{Bytes: left.Bytes - size.Bytes, Files: left.Files - size.Files}
		lowers = append(lowers, w.files(chain))
	}
	return limit.Bytes - left.Bytes, nil
}

func (s store) sizeOf(chain string) (size unpack.Size, err error) {
	content, err := os.ReadFile(filepath.Join(s.layer(chain), sizeFile))
	if err != nil {
		return size, err
	}
	return size, json.Unmarshal(content, &size)
}

// pending is a layer that is about to be unpacked.
type pending struct {
	diffID, chain string
	lowers        []string
	limit         unpack.Size
}

func (w *writer) addLayer(ctx context.Context, stream io.Reader, p pending) (unpack.Size, error) {
	dir := filepath.Join(w.dir, sumOf(p.chain))
	if err := os.MkdirAll(filepath.Join(dir, filesDir), 0o700); err != nil {
		return unpack.Size{}, err
	}
	size, err := p.unpack(ctx, stream, filepath.Join(dir, filesDir))
	if err != nil {
		return size, err
	}
	if err := w.create(filepath.Join(dir, sizeFile), size); err != nil {
		return size, err
	}
	if !w.volatile {
		if err := unpack.Flush(dir, size); err != nil {
			return size, err
		}
	}
	// Another writer may have been first, with the same files.
	if err := os.Rename(dir, w.layer(p.chain)); err != nil && !errors.Is(err, fs.ErrExist) {
		return size, err
	}
	return size, w.flush(w.path(layersDir))
}

// unpack reads the whole stream, and checks its digest.
func (p pending) unpack(ctx context.Context, stream io.Reader, dir string) (unpack.Size, error) {
	stream = unpack.Bound(ctx, stream, p.limit.Stream())
	plain, err := unpack.Decompress(stream)
	if err != nil {
		return unpack.Size{}, err
	}
	defer func() { _ = plain.Close() }()
	hash := sha256.New()
	archive := io.TeeReader(unpack.Bound(ctx, plain, p.limit.Stream()), hash)
	size, err := unpack.Layer(ctx, archive, dir, p.lowers, p.limit)
	if err != nil {
		return size, err
	}
	if _, err := io.Copy(io.Discard, io.MultiReader(archive, stream)); err != nil {
		return size, err
	}
	if got := fmt.Sprintf("%s%x", digestPrefix, hash.Sum(nil)); got != p.diffID {
		return size, fmt.Errorf("it is damaged or forged: its digest is %s, and the image's configuration says %s", got, p.diffID)
	}
	return size, nil
}
