package images

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sys/filelock"
)

// writer may add to the store. Nothing is collected while one is open.
type writer struct {
	store
	lock     *os.File
	dir      string // its own, in tmp
	volatile bool
}

// write makes the store if need be, and waits for a collector to finish.
func (s store) write(ctx context.Context) (*writer, error) {
	if runtime.GOOS != "linux" {
		return nil, advice.Remarkf("", "images need Linux: %w", errors.ErrUnsupported).
			With(advice.Do("run hutch in a Linux virtual machine"))
	}
	if err := s.checkFormat(); err != nil {
		return nil, err
	}
	for _, dir := range []string{namesDir, idsDir, configsDir, layersDir, tmpDir} {
		if err := os.MkdirAll(s.path(dir), 0o700); err != nil {
			return nil, err
		}
	}
	lock, err := os.OpenFile(s.path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if filelock.Try(lock) == nil { // first make room: a writer that was killed may have left much
		_ = s.sweep()
		filelock.Release(lock)
	}
	w := &writer{store: s, lock: lock}
	if err := w.begin(ctx); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *writer) begin(ctx context.Context) (err error) {
	for err = filelock.TryShared(w.lock); errors.Is(err, filelock.ErrHeld); err = filelock.TryShared(w.lock) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
	if err != nil {
		return err
	}
	if w.dir, err = os.MkdirTemp(w.path(tmpDir), ""); err != nil {
		return err
	}
	// A set-gid folder above would give the layers a group that no sandbox maps.
	if err := os.Chmod(w.dir, 0o700); err != nil {
		return err
	}
	return w.create(w.path(formatFile), format{version})
}

func (w *writer) close() {
	if w.dir != "" {
		_ = os.RemoveAll(w.dir) // or the next sweep will
	}
	unlock(w.lock)
}

// unlock does not rely on closing, since a forked child may have the descriptor too.
func unlock(file *os.File) {
	filelock.Release(file)
	_ = file.Close()
}

// create writes a file unless it exists. It replaces none, since sandboxes hold locks on them.
func (w *writer) create(name string, value any) error {
	if _, err := os.Lstat(name); err == nil {
		return nil
	}
	if err := w.publish(name, value, os.Link); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// publish writes bytes as they are, or any other value as JSON, and has move give the whole file its name.
func (w *writer) publish(name string, value any, move func(from, to string) error) error {
	content, isBytes := value.([]byte)
	if !isBytes {
		encoded, err := json.Marshal(value)
		if err != nil {
			return err
		}
		content = append(encoded, '\n')
	}
	file, err := os.CreateTemp(w.dir, "")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close(), w.flush(file.Name())); err != nil {
		return err
	}
	if err := move(file.Name(), name); err != nil {
		return err
	}
	return w.flush(filepath.Dir(name))
}

func (w *writer) flush(name string) error {
	if w.volatile {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// TempFile gives a file without a name on the store's disk, for what is too large for memory.
func TempFile(ctx context.Context) (*os.File, error) {
	s, err := locate()
	if err != nil {
		return nil, err
	}
	w, err := s.write(ctx)
	if err != nil {
		return nil, err
	}
	defer w.close()
	return w.tempFile()
}

func (w *writer) tempFile() (*os.File, error) {
	file, err := os.CreateTemp(w.dir, "")
	if err == nil {
		_ = os.Remove(file.Name()) // or close will
	}
	return file, err
}
