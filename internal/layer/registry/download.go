package registry

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// headway is how much a connection must deliver for its cut not to count among those in a row.
const headway = 1 << 20

// download reads a blob. It goes on where a connection was cut, and gives the last bytes only if the digest is right.
type download struct {
	ctx      context.Context
	from     *repository
	blob     oci.Descriptor
	report   func(done int64)
	verifier digest.Verifier

	body     io.ReadCloser // or nil between connections
	done     int64
	began    int64 // what was done when body was opened
	attempts int
	err      error // lasts
}

func (r *repository) download(ctx context.Context, blob oci.Descriptor, report func(done int64)) io.ReadCloser {
	report(0)
	return &download{ctx: ctx, from: r, blob: blob, report: report, verifier: blob.Digest.Verifier()}
}

func (d *download) Read(p []byte) (int, error) {
	for d.err == nil {
		n, err := d.receive(p[:min(int64(len(p)), d.blob.Size-d.done)])
		_, _ = d.verifier.Write(p[:n])
		d.done += int64(n)
		switch {
		case d.done == d.blob.Size && !d.verifier.Verified():
			d.err = mismatch(d.blob.Digest)
			return 0, d.err
		case d.done == d.blob.Size:
			d.err = io.EOF
		case err != nil:
			d.interrupted(err)
		}
		if n > 0 || len(p) == 0 {
			d.report(d.done)
			return n, nil
		}
	}
	return 0, d.err
}

func (d *download) receive(p []byte) (n int, err error) {
	if d.body == nil {
		err = d.open()
	}
	if err == nil {
		n, err = d.body.Read(p)
	}
	if err == io.EOF {
		err = errCut
	}
	return n, err
}

func (d *download) open() (err error) {
	d.began = d.done
	d.body, err = d.from.remote.Blobs().Fetch(d.ctx, d.blob)
	if err != nil || d.done == 0 {
		return err
	}
	if seeker, ok := d.body.(io.Seeker); ok {
		if _, err := seeker.Seek(d.done, io.SeekStart); err == nil {
			return nil
		}
	}
	// The registry serves no ranges, whatever it says.
	_, err = io.CopyN(io.Discard, d.body, d.done)
	return err
}

// interrupted gets ready for another connection, or makes err last.
func (d *download) interrupted(err error) {
	_ = d.Close()
	if d.done-d.began >= headway {
		d.attempts = 0
	}
	if !d.from.patience.again(d.ctx, d.attempts, err) {
		d.err = cmp.Or(context.Cause(d.ctx), d.from.explainPart(d.blob.Digest, err))
	}
	d.attempts++
}

func (d *download) Close() error {
	if d.body != nil {
		_ = d.body.Close()
		d.body = nil
	}
	return nil
}

func mismatch(want digest.Digest) error {
	return fmt.Errorf("what the registry sent does not match the digest %s; the image is damaged there, or was changed on the way", want)
}
