package vault

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/plugin/internal/fault"
	"github.com/hutch-sandbox/hutch/plugin/internal/files"
)

const (
	maxURL    = 8192
	maxReason = 1024
)

// Request is a plugin's wish for a file.
type Request struct {
	URL    string `json:"url"`
	Dest   string `json:"dest"`
	SHA256 string `json:"sha256,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Fetched describes the asset that a [Request] asked for.
type Fetched struct {
	Path      string `json:"path"`
	SizeBytes int64  `json:"sizeBytes"`
	SHA256    string `json:"sha256"`
	Cached    bool   `json:"cached"`
}

func (r *Request) check() error {
	r.SHA256 = strings.ToLower(r.SHA256)
	pin, pinErr := hex.DecodeString(r.SHA256)
	target, err := url.Parse(r.URL)
	switch {
	case len(r.URL) > maxURL || err != nil || target.Hostname() == "" || target.Scheme != "https" && target.Scheme != "http":
		return fault.New(fault.Invalid, "url must be an https or http URL of at most %d bytes, not %.200q", maxURL, r.URL)
	case target.User != nil: // https://trusted.example@other.example would mislead whoever consents
		return fault.New(fault.Invalid, "url must not hold a user or a password")
	case r.Dest == "":
		return fault.New(fault.Invalid, `dest is missing; name the asset, such as "models/small.bin"`)
	case pinErr != nil || len(pin) != 0 && len(pin) != sha256.Size:
		return fault.New(fault.Invalid, "sha256 must be 64 hexadecimal digits")
	case len(r.Reason) > maxReason:
		return fault.New(fault.Invalid, "reason must have at most %d bytes", maxReason)
	}
	return nil
}

// Download gives the asset r.Dest, and fetches it unless it is there and matches the pin. A vault has one
// download at a time, so that the quota is exact and equal requests share one consent and one fetch.
func (v *Vault) Download(ctx context.Context, r Request) (got Fetched, err error) {
	if err := r.check(); err != nil {
		return got, err
	}
	err = v.within(r.Dest, func(root *os.Root, name string) (err error) {
		r.Dest = name
		if got, err = cached(ctx, root, r); err != nil || got.Cached { // a hit waits for no other download
			return err
		}
		unlock, err := v.lock(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		if got, err = cached(ctx, root, r); err != nil || got.Cached {
			return err
		}
		got, err = v.store(ctx, root, r)
		return err
	})
	if err != nil {
		return Fetched{}, err
	}
	got.Path = filepath.Join(v.Files(), r.Dest)
	return got, nil
}

func cached(ctx context.Context, root *os.Root, r Request) (Fetched, error) {
	// On Windows ENOTDIR also stands for a folder that is missing.
	if _, err := root.Stat(r.Dest); errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, os.ErrNotExist) {
		return Fetched{}, fault.New(fault.Invalid, "%q lies beneath an asset that is no folder; choose another dest", r.Dest)
	}
	file, _, err := files.Open(root, r.Dest)
	if absent(err) {
		return Fetched{}, nil
	} else if err != nil {
		return Fetched{}, err
	}
	defer func() { _ = file.Close() }()
	got, err := digest(io.Discard, files.Until(ctx, file))
	got.Cached = r.SHA256 == "" || r.SHA256 == got.SHA256
	return got, err
}

func digest(to io.Writer, from io.Reader) (Fetched, error) {
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(to, sum), from)
	return Fetched{SizeBytes: size, SHA256: hex.EncodeToString(sum.Sum(nil))}, err
}

// store fetches a file, and puts it in place once it has passed every check. The caller holds the lock.
func (v *Vault) store(ctx context.Context, root *os.Root, r Request) (got Fetched, err error) {
	room, err := v.room(root, r.Dest)
	if err != nil {
		return got, err
	}
	if err := v.consent(ctx, r); err != nil {
		return got, err
	}
	tooLarge := fault.New(fault.Limit, "the file is larger than the %s that an asset may have", units.FormatSize(v.config.FileSize))
	if room < v.config.FileSize {
		tooLarge = fault.New(fault.Limit, "the file is larger than the %d bytes that are left of the vault's %s; free some with deleteAsset", room, units.FormatSize(v.config.TotalSize))
	}
	room = min(room, v.config.FileSize)

	partial, err := os.Create(filepath.Join(v.dir, partialName))
	if err != nil {
		return got, err
	}
	defer func() { _ = partial.Close() }()
	err = fetch(ctx, v.config.Network, r.URL, func(body io.Reader, announced int64) (err error) {
		if announced > room {
			return tooLarge
		}
		if got, err = digest(partial, io.LimitReader(body, max(room, room+1))); got.SizeBytes > room {
			return tooLarge
		}
		return err
	})
	if err != nil {
		return got, err
	}
	if r.SHA256 != "" && r.SHA256 != got.SHA256 {
		return got, fault.New(fault.Integrity, "the file's sha256 is %s, and not the pinned %s; nothing was kept", got.SHA256, r.SHA256)
	}
	// Windows renames no open file.
	if err = errors.Join(partial.Sync(), partial.Close(), root.MkdirAll(path.Dir(r.Dest), 0o755)); err == nil {
		err = v.rename(r.Dest)
	}
	if err != nil {
		prune(root, r.Dest)
	}
	return got, err
}

func (v *Vault) rename(dest string) error {
	top, err := os.OpenRoot(v.dir)
	if err != nil {
		return err
	}
	defer func() { _ = top.Close() }()
	return top.Rename(partialName, path.Join(filesName, dest))
}

// consent asks the application, and does not rely on it to answer.
func (v *Vault) consent(ctx context.Context, r Request) error {
	if v.config.Consent == nil {
		return fault.New(fault.Unavailable, "the application has no way to consent to a download")
	}
	silent := fault.New(fault.Denied, "nobody consented to the download within %s", units.FormatDuration(v.config.ConsentTime))
	ctx, cancel := context.WithTimeoutCause(ctx, v.config.ConsentTime, silent)
	defer cancel()
	answer := make(chan bool, 1)
	go func() {
		defer close(answer)
		defer func() { _ = recover() }() // a panic is a no
		answer <- v.config.Consent(ctx, r)
	}()
	select {
	case yes := <-answer:
		if !yes && ctx.Err() == nil {
			return fault.New(fault.Denied, "consent to the download was refused")
		}
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
