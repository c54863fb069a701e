package e2b

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"time"

	"connectrpc.com/connect"

	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// The SDKs take a listing whole. These bound its entries, and their weight.
const maxListed, maxListing = 50_000, 64 << 20

func (h *Handler) routeFiles() {
	const service = "/filesystem.Filesystem/"
	unary(h, service+"Stat", Brief, statFile)
	unary(h, service+"MakeDir", Brief, confirmed(h, makeDir))
	unary(h, service+"Move", Brief, confirmed(h, moveFile))
	unary(h, service+"ListDir", Brief, h.listDir)
	unary(h, service+"Remove", Brief, confirmed(h, removeFile))
	serverStream(h, service+"WatchDir", watchDir)
	unary(h, service+"CreateWatcher", Brief, createWatcher)
	unary(h, service+"GetWatcherEvents", Brief, pollWatcher)
	unary(h, service+"RemoveWatcher", Brief, removeWatcher)
	h.inside("GET /files", Lasting, h.download)
	h.inside("POST /files", Lasting, h.upload)
}

// file gives the machine's name for a request's. An empty one is refused, so that no slip removes the home.
func (v *visit) file(name string) (string, error) {
	const longest = 4095
	if name == "" || len(name) > longest {
		return "", refuse(http.StatusBadRequest, "a path must have from 1 to %d bytes", longest)
	}
	return path.Clean(v.absolute(name)), nil
}

// fileEntry is the protocol's EntryInfo.
type fileEntry struct {
	Name          string            `json:"name"`
	Type          string            `json:"type,omitempty"`
	Path          string            `json:"path"`
	Size          int64             `json:"size,string"`
	Mode          fs.FileMode       `json:"mode"`
	Permissions   string            `json:"permissions"`
	Owner         string            `json:"owner"`
	Group         string            `json:"group"`
	ModifiedTime  time.Time         `json:"modifiedTime"`
	SymlinkTarget string            `json:"symlinkTarget,omitempty"`
	IsSymlink     bool              `json:"isSymlink,omitempty"`
	Metadata      map[string]string `json:"metadata,omitempty"`
}

var fileTypes = map[fs.FileMode]string{0: "FILE_TYPE_FILE", fs.ModeDir: "FILE_TYPE_DIRECTORY", fs.ModeSymlink: "FILE_TYPE_SYMLINK"}

// showEntry gives a link the type and mode of its target, since older SDKs leave out what is neither file nor directory.
func showEntry(e *guestfs.Entry) *fileEntry {
	if e == nil {
		return nil
	}
	mode := *cmp.Or(e.TargetMode, &e.Mode)
	return &fileEntry{
		Name: path.Base(e.Path), Type: cmp.Or(fileTypes[mode.Type()], fileTypes[e.Mode.Type()]), Path: e.Path, Size: e.Size,
		Mode: mode.Perm(), Permissions: e.Mode.String(), Owner: e.Owner, Group: e.Group, ModifiedTime: e.Modified,
		SymlinkTarget: cmp.Or(e.TargetPath, e.Target), IsSymlink: e.Mode.Type() == fs.ModeSymlink, Metadata: e.Metadata,
	}
}

// weight is about the memory that an entry takes, with its copies in an answer.
func (e *fileEntry) weight() int64 {
	if e == nil {
		return 0
	}
	return 640 + 3*(int64(2*len(e.Path)+len(e.Owner)+len(e.Group)+len(e.SymlinkTarget))+weigh(e.Metadata))
}

// refusedWith says whether err is the agent's refusal, with that status.
func refusedWith(err error, status int) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Signed && refusal.Status == status
}

type pathRequest struct {
	Path string `json:"path"`
}

type entryAnswer struct {
	Entry *fileEntry `json:"entry"`
}

func statFile(ctx context.Context, v *visit, in *pathRequest) (*entryAnswer, error) {
	name, err := v.file(cmp.Or(in.Path, "."))
	if err != nil {
		return nil, err
	}
	entry, err := guestfs.Stat.Call(ctx, v.agent, guestfs.Path{Path: name})
	return &entryAnswer{showEntry(&entry)}, err
}

func makeDir(ctx context.Context, v *visit, in *pathRequest) (*entryAnswer, error) {
	name, err := v.file(in.Path)
	if err != nil {
		return nil, err
	}
	entry, err := guestfs.MakeDir.Call(ctx, v.agent, guestfs.Path{Path: name})
	if refusedWith(err, http.StatusConflict) {
		if _, missing := statFile(ctx, v, in); missing == nil {
			return nil, connect.NewError(connect.CodeAlreadyExists, errors.New(name+": the directory exists"))
		}
	}
	return &entryAnswer{showEntry(&entry)}, err
}

type moveRequest struct {
	Source      string `json:"source"`
	Destination string `json:"destination"`
}

func moveFile(ctx context.Context, v *visit, in *moveRequest) (*entryAnswer, error) {
	from, badSource := v.file(in.Source)
	to, badDestination := v.file(in.Destination)
	if err := cmp.Or(badSource, badDestination); err != nil {
		return nil, err
	}
	entry, err := guestfs.Move.Call(ctx, v.agent, guestfs.MoveRequest{From: from, To: to})
	return &entryAnswer{showEntry(&entry)}, err
}

// removeFile succeeds if there is no such file, as E2B's does.
func removeFile(ctx context.Context, v *visit, in *pathRequest) (*struct{}, error) {
	name, err := v.file(in.Path)
	if err == nil {
		_, err = guestfs.Remove.Call(ctx, v.agent, guestfs.RemoveRequest{Path: name, Recursive: true})
	}
	if refusedWith(err, http.StatusNotFound) {
		err = nil
	}
	return &struct{}{}, err
}

type listDirRequest struct {
	Path  string `json:"path"`
	Depth uint32 `json:"depth"`
}

type listDirAnswer struct {
	Entries []*fileEntry `json:"entries,omitempty"`
}

func (h *Handler) listDir(ctx context.Context, v *visit, in *listDirRequest) (*listDirAnswer, error) {
	name, err := v.file(cmp.Or(in.Path, "."))
	if err != nil {
		return nil, err
	}
	request, out := guestfs.ListRequest{Path: name, Depth: int(in.Depth)}, new(listDirAnswer)
	for listed := int64(0); ; {
		page, err := guestfs.List.Call(ctx, v.agent, request)
		if err != nil {
			return nil, err
		}
		var weight int64
		for i := range page.Entries {
			entry := showEntry(&page.Entries[i])
			out.Entries, weight = append(out.Entries, entry), weight+entry.weight()
		}
		request.After, listed = page.Next, listed+weight
		switch err := h.Take(ctx, weight); {
		case err != nil:
			return nil, err
		case len(out.Entries) > maxListed || listed > maxListing:
			return nil, refuse(http.StatusBadRequest, "%s: a listing may have %d entries, and fewer if their names are long; list with less depth, or a part of it", name, maxListed)
		case len(page.Next) == 0 || len(page.Entries) == 0:
			return out, nil
		}
	}
}
