package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Upload makes or replaces a file of a running machine's. A relative path starts in its directory.
func (c *Client) Upload(ctx context.Context, machine, path string, r io.Reader) error {
	_, err := call[struct{}](ctx, c, http.MethodPut, machinePath(machine)+"/files", url.Values{"path": {path}}, r)
	return err
}

// UploadExecutable is [Client.Upload] for a file that whoever may read it may also execute.
func (c *Client) UploadExecutable(ctx context.Context, machine, path string, r io.Reader) error {
	_, err := call[struct{}](ctx, c, http.MethodPut, machinePath(machine)+"/files", url.Values{"path": {path}, "executable": {"true"}}, r)
	return err
}

// Download copies a file of a running machine's to w.
func (c *Client) Download(ctx context.Context, machine, path string, w io.Writer) error {
	response, err := c.send(ctx, http.MethodGet, machinePath(machine)+"/files", url.Values{"path": {path}}, nil)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	_, err = io.Copy(w, response.Body)
	return err
}

// Stat describes a file of a running machine's, or what a symbolic link leads to. A directory has its first entries.
func (c *Client) Stat(ctx context.Context, machine, path string) (wire.File, error) {
	return c.stat(ctx, machine, path, "")
}

func (c *Client) stat(ctx context.Context, machine, path, after string) (wire.File, error) {
	return call[wire.File](ctx, c, http.MethodGet, machinePath(machine)+"/stat", url.Values{"path": {path}, "after": {after}}, nil)
}

// Files gives a page of a directory's entries. The first page has no cursor. The machine chooses the names, so check
// each before you use it in a path or print it.
func (c *Client) Files(ctx context.Context, machine, path, cursor string) (page Page[wire.File], _ error) {
	dir, err := c.stat(ctx, machine, path, cursor)
	if err != nil {
		return page, err
	} else if dir.Type != "directory" {
		return page, &Error{http.StatusBadRequest, strconv.Quote(path) + " is not a directory"}
	}
	page.Items = dir.Entries
	if !dir.More {
		return page, nil
	}
	if n := len(dir.Entries); n > 0 {
		page.Next = dir.Entries[n-1].Name
		if exact := dir.Entries[n-1].ExactName; exact != nil {
			page.Next = string(exact)
		}
	}
	if page.Next <= cursor { // a caller would go round for ever
		return Page[wire.File]{}, &Error{http.StatusConflict, fmt.Sprintf("the listing of %q does not advance; list it again once it has stopped changing", path)}
	}
	return page, nil
}

// MakeDir makes a directory in a running machine, and those above it, unless it exists.
func (c *Client) MakeDir(ctx context.Context, machine, path string) error {
	_, err := call[struct{}](ctx, c, http.MethodPut, machinePath(machine)+"/directories", url.Values{"path": {path}}, nil)
	return err
}

// DeleteFile deletes a file, a symbolic link or an empty directory of a running machine's.
func (c *Client) DeleteFile(ctx context.Context, machine, path string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, machinePath(machine)+"/files", url.Values{"path": {path}}, nil)
	return err
}

// DeleteTree is [Client.DeleteFile] that also deletes all that a directory holds. It follows no link in there.
func (c *Client) DeleteTree(ctx context.Context, machine, path string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, machinePath(machine)+"/files", url.Values{"path": {path}, "recursive": {"true"}}, nil)
	return err
}
