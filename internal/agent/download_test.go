//go:build linux

package agent_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/agent"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// meddler changes a file when the first of its bytes have arrived.
type meddler struct {
	got    []byte
	change func() error
}

func (m *meddler) Write(data []byte) (int, error) {
	first := m.got == nil
	m.got = append(m.got, data...)
	if first {
		return len(data), m.change()
	}
	return len(data), nil
}

func TestADownloadIsOneVersionOrAnError(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{})
	name, old := p.dir+"/f", make([]byte, 2*wire.MaxChunk+5)
	_, _ = rand.Read(old)
	other := slices.Concat(old[:wire.MaxChunk], make([]byte, len(old)-wire.MaxChunk)) // only what is still to come differs
	write := func(flag int, data []byte) error {
		file, err := os.OpenFile(name, os.O_WRONLY|flag, 0)
		if err != nil {
			return err
		}
		_, err = file.Write(data)
		return errors.Join(err, file.Close())
	}
	for _, c := range []struct {
		what                   string
		change                 func() error
		whole, wholeIfReleased bool
	}{
		{"appended to", func() error { return write(os.O_APPEND, []byte("more")) }, true, true},
		{"replaced", func() error { return errors.Join(os.WriteFile(name+"~", other, 0o644), os.Rename(name+"~", name)) }, true, false},
		{"removed", func() error { return os.Remove(name) }, true, false},
		{"rewritten", func() error { return write(0, other) }, false, false},
		{"rewritten and grown", func() error { return write(os.O_TRUNC, append(other, "more"...)) }, false, false},
		{"rewritten with its time put back", func() error {
			info, _ := os.Stat(name)
			return errors.Join(write(0, other), os.Chtimes(name, info.ModTime(), info.ModTime()))
		}, false, false},
		{"cut at a chunk's end", func() error { return os.Truncate(name, wire.MaxChunk) }, false, false},
		{"cut in its last chunk", func() error { return os.Truncate(name, int64(len(old)-1)) }, false, false},
	} {
		for agent, whole := range map[*client.Client]bool{p.Client: c.whole, p.asReleased(): c.wholeIfReleased} {
			testenv.Check(t, os.WriteFile(name, old, 0o644))
			to := meddler{change: c.change}
			err := agent.Download(t.Context(), "f", &to)
			_, refused := errors.AsType[*client.Error](err)
			if !bytes.HasPrefix(old, to.got) || whole && (err != nil || len(to.got) != len(old)) || !whole && !refused {
				t.Errorf("%s (new agent: %v): got %d bytes, %v", c.what, agent == p.Client, len(to.got), err)
			}
		}
	}
}

func TestADownloadLetsGoOfItsFile(t *testing.T) {
	t.Parallel()
	p, _ := embed(t, agent.Config{})
	testenv.Check(t, os.WriteFile(p.dir+"/f", make([]byte, wire.MaxChunk), 0o644))
	testenv.Check(t, p.Download(t.Context(), "f", new(bytes.Buffer)))
	if err := p.Download(t.Context(), "f", &meddler{change: func() error { return os.ErrClosed }}); !errors.Is(err, os.ErrClosed) {
		t.Errorf("with a broken writer: %v", err)
	}
	descriptors, _ := os.ReadDir("/proc/self/fd")
	for _, fd := range descriptors {
		if target, _ := os.Readlink("/proc/self/fd/" + fd.Name()); target == p.dir+"/f" {
			t.Error("the file is still open")
		}
	}
	p.routed("GET", "/files/download?path=f&download=unknown&offset=1048576", "", http.StatusNotFound)
}
