//go:build linux

package agent

import (
	"errors"
	"hash/maphash"
	"io"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

const (
	// sumTime bounds the wait for a download's first byte. It is well within a client's patience.
	sumTime = 5 * time.Second
	// openTries is how often a download begins before a file that keeps changing is refused.
	openTries = 3
)

var errChanged = rpc.Refuse(http.StatusConflict, "it changed while it was being read; try again, or download a copy")

// version is a file as it was when a download began. Its descriptor outlasts a rename or a removal. Against a
// write in place there is a sum of each chunk, since times are too coarse and cannot tell an append from a rewrite.
type version struct {
	file  *os.File
	stamp fileStamp
	seed  maphash.Seed
	sums  []uint64 // of as many chunks as sumTime allowed; the rest are served only while the stamp holds
}

type fileStamp struct {
	size              int64
	modified, changed syscall.Timespec
}

func stampOf(file *os.File) (fileStamp, error) {
	var stat syscall.Stat_t
	err := syscall.Fstat(int(file.Fd()), &stat)
	return fileStamp{stat.Size, stat.Mtim, stat.Ctim}, err
}

// download serves one chunk of the version that its first request found.
func (f *files) download(name string, q *query, _ []byte) (any, error) {
	id, offset := transferID(q.Get("download"), name), q.count("offset", 0)
	switch {
	case q.Get("download") == "":
		return nil, errors.New("download is required: a name that no other download of this file has")
	case q.Get("abort") == "true":
		f.downloads.abort(id)
		return struct{}{}, nil
	case offset%wire.MaxChunk != 0:
		return nil, errors.New("offset must be a multiple of 1 MiB")
	}
	var data []byte
	err := f.downloads.with(id, offset == 0, func(s *slot) (err error) {
		if s.transfer != nil {
			data, err = s.transfer.(*version).chunk(offset)
			return err
		}
		for range openTries {
			if data, err = f.beginDownload(s, name); !errors.Is(err, errChanged) {
				break
			}
		}
		return err
	})
	return data, err
}

// beginDownload gives the first chunk, and leaves the version in s if there may be more.
func (f *files) beginDownload(s *slot, name string) (first []byte, err error) {
	file, _, err := f.openRegular(name)
	if err != nil {
		return nil, err
	}
	v := &version{file: file, seed: maphash.MakeSeed()}
	s.transfer = v
	if err = v.sum(time.Now().Add(sumTime)); err == nil {
		first, err = v.chunk(0)
	}
	if len(first) < wire.MaxChunk {
		s.end()
	}
	return first, err
}

// sum reads the file once, until the deadline. A chunk that has the same sum later had those bytes when this
// ended, so together such chunks are the file at one moment.
func (v *version) sum(deadline time.Time) (err error) {
	if v.stamp, err = stampOf(v.file); err != nil {
		return err
	}
	buffer := make([]byte, min(wire.MaxChunk, v.stamp.size))
	for offset := int64(0); offset < v.stamp.size && time.Now().Before(deadline); offset += wire.MaxChunk {
		data := buffer[:min(wire.MaxChunk, v.stamp.size-offset)]
		if err := v.read(data, offset); err != nil {
			return err
		}
		v.sums = append(v.sums, maphash.Bytes(v.seed, data))
	}
	now, err := stampOf(v.file)
	if err == nil && now.size <= v.stamp.size && now.modified != v.stamp.modified && !v.grows() {
		return errChanged
	}
	return err
}

// grows tells an append from a write in place: both set the time first, and an append sets the size a moment later.
func (v *version) grows() bool {
	time.Sleep(10 * time.Millisecond)
	now, err := stampOf(v.file)
	return err == nil && now.size > v.stamp.size
}

func (v *version) chunk(offset int64) ([]byte, error) {
	data := make([]byte, max(0, min(wire.MaxChunk, v.stamp.size-offset)))
	if len(data) == 0 {
		return data, nil
	}
	if err := v.read(data, offset); err != nil {
		return nil, err
	}
	if index := offset / wire.MaxChunk; index < int64(len(v.sums)) {
		if maphash.Bytes(v.seed, data) != v.sums[index] {
			return nil, errChanged
		}
	} else if now, err := stampOf(v.file); err != nil || now != v.stamp {
		return nil, errChanged
	}
	return data, nil
}

func (v *version) read(data []byte, offset int64) error {
	_, err := v.file.ReadAt(data, offset)
	if err == io.EOF {
		return errChanged
	}
	return err
}

func (v *version) close() { _ = v.file.Close() }

// read serves a chunk of whatever is there now.
func (f *files) read(name string, q *query, _ []byte) (any, error) {
	file, size, err := f.openRegular(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	offset := q.count("offset", 0)
	data := make([]byte, max(0, min(wire.MaxChunk, size-offset)))
	n, err := file.ReadAt(data, offset)
	if err == io.EOF {
		err = nil
	}
	return data[:n], err
}

// openRegular gives a file and its size.
func (f *files) openRegular(name string) (*os.File, int64, error) {
	at, err := f.Find(name)
	if err != nil {
		return nil, 0, err
	}
	defer at.Close()
	file, err := at.OpenRegular()
	return file, at.Info().Size(), err
}
