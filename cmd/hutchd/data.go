package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/config/textfile"
	"github.com/hutch-sandbox/hutch/internal/hutchd/datadir"
	"github.com/hutch-sandbox/hutch/internal/sys/filelock"
)

// dataDir is the data directory, by its absolute name.
type dataDir string

func openData(dir string) (_ dataDir, err error) {
	if dir == "" {
		dir, err = datadir.Dir()
	}
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("cannot make the data directory: %w; choose one with --data", err)
	}
	return dataDir(dir), nil
}

func (d dataDir) path(name string) string { return filepath.Join(string(d), name) }

// write replaces a file of one line. On a full disk the old one's space serves for the new.
func (d dataDir) write(name, line string) error {
	err := d.place(name, line, os.Rename)
	if !errors.Is(err, syscall.ENOSPC) {
		return err
	}
	file, err := os.OpenFile(d.path(name), os.O_WRONLY, 0) // space that is given up may not come back
	if err != nil {
		return err
	}
	n, err := file.WriteString(line + "\n")
	return errors.Join(err, file.Truncate(int64(n)), file.Close())
}

// place writes a private file, and has put give it its name.
func (d dataDir) place(name, line string, put func(from, to string) error) error {
	file, err := os.CreateTemp(string(d), ".new-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString(line + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return put(file.Name(), d.path(name))
}

// random gives the line in a file, which it first makes up if there is no such file.
func (d dataDir) random(name string) (string, error) {
	if _, err := os.Stat(d.path(name)); errors.Is(err, fs.ErrNotExist) {
		if err := d.place(name, strings.ToLower(rand.Text()), os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	return readLine(d.path(name))
}

func readLine(path string) (string, error) {
	text, err := textfile.Read(path, 4096)
	return strings.TrimSpace(string(text)), err
}

// hostName gives a name that no other running process has, and that this one's successor will get.
func (d dataDir) hostName() (name string, release func(), err error) {
	for slot := 0; ; slot++ {
		base := fmt.Sprint("host-", slot)
		if name, err = d.random(base); err != nil {
			return "", nil, err
		}
		file, err := os.OpenFile(d.path(base), os.O_RDWR, 0)
		if err != nil {
			return "", nil, err
		}
		if err = filelock.Try(file); err == nil {
			return name, func() { _ = file.Close() }, nil
		}
		_ = file.Close()
		if !errors.Is(err, filelock.ErrHeld) {
			return "", nil, err
		}
	}
}
