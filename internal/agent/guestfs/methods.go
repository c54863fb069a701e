// Package guestfs acts on a machine's files as its commands would, and declares the agent's methods for that.
//
// A relative path starts in the machine's directory. A refusal has status 404 for a missing file, 403 for one that
// is out of reach, 409 for one that is in the way, 507 if there is no room, 429 if there are too many watchers, 501 for
// what the file system lacks, and otherwise 400.
package guestfs

import (
	"io/fs"
	"time"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// The methods for single files and trees.
const (
	// Stat describes a file. If that is a symbolic link, it describes the link.
	Stat rpc.Method[Path, Entry] = "/fs/stat"
	// List gives one page of what lies beneath a directory.
	List rpc.Method[ListRequest, Page] = "/fs/list"
	// MakeDir makes a directory and those above it. It is refused with status 409 if there is one already.
	MakeDir rpc.Method[Path, Entry] = "/fs/mkdir"
	// Move renames a file or directory, and makes the directories above its new name.
	Move rpc.Method[MoveRequest, Entry] = "/fs/move"
	// Remove removes a name, and never what a link leads to. A missing one is refused with status 404.
	Remove rpc.Method[RemoveRequest, rpc.None] = "/fs/remove"
)

// Path names a file.
type Path struct {
	Path string `json:"path"`
}

// Entry describes a file. A name that is not UTF-8 has U+FFFD for its other bytes.
type Entry struct {
	// Path is absolute. It goes through the same links as the request's.
	Path string      `json:"path"`
	Mode fs.FileMode `json:"mode"`
	Size int64       `json:"size"`
	// Owner and Group are names, or numbers if the machine has no name for them.
	Owner    string    `json:"owner"`
	Group    string    `json:"group"`
	Modified time.Time `json:"modified"`
	// Target is the text of a symbolic link. TargetPath and TargetMode are those of the file to which it leads in the
	// end, if that is within reach.
	Target     string       `json:"target,omitempty"`
	TargetPath string       `json:"targetPath,omitempty"`
	TargetMode *fs.FileMode `json:"targetMode,omitempty"`
	// Metadata are the extended attributes whose names begin with "user.e2b.", without that. An upload replaces them.
	Metadata map[string]string `json:"metadata,omitempty"`
}

// ListRequest asks for a [Page]. A link is followed at Path, and nowhere beneath it.
type ListRequest struct {
	Path string `json:"path"`
	// Depth is 1, or 0, for the directory's own entries. It is at most [MaxDepth].
	Depth int `json:"depth,omitempty"`
	// After is the Next of the page before.
	After []byte `json:"after,omitempty"`
}

// MaxMetadata bounds the names and values of one file's metadata together. Each name counts with its prefix.
const MaxMetadata = 4096

// MaxDepth bounds the levels of a listing, and of a recursive watch.
const MaxDepth = 64

// Page has entries by name, each directory before its contents. Next is empty on the last one.
type Page struct {
	Entries []Entry `json:"entries"`
	Next    []byte  `json:"next,omitempty"`
}

// MoveRequest names a file, and its new name. A file or an empty directory that has that name is replaced.
type MoveRequest struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// RemoveRequest names what to remove. Without Recursive, a directory that is not empty is refused with status 409.
type RemoveRequest struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive,omitempty"`
}

// The methods for watching a directory.
const (
	// Watch carries a [Changes] as JSON on each line, until one has an error or the caller closes it.
	Watch rpc.Stream[WatchRequest] = "/fs/watch"
	// CreateWatcher begins a watch whose events wait for [PollWatcher]. It ends if it is not polled for ten minutes.
	CreateWatcher rpc.Method[WatchRequest, Watcher] = "/fs/watchers/create"
	// PollWatcher takes the oldest of the events that wait. Once the watch has failed and none waits, it gives the error.
	PollWatcher rpc.Method[Watcher, Changes] = "/fs/watchers/poll"
	// RemoveWatcher ends a watch.
	RemoveWatcher rpc.Method[Watcher, rpc.None] = "/fs/watchers/remove"
)

// WatchRequest names a directory.
type WatchRequest struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive,omitempty"`
	// Entries asks for the Entry of each event.
	Entries bool `json:"entries,omitempty"`
	// Remote accepts a network file system, where the changes that other hosts make are not seen.
	Remote bool `json:"remote,omitempty"`
}

// Watcher names a watch that is polled.
type Watcher struct {
	ID string `json:"id"`
}

// Changes are events in their order. Error says why none will follow.
type Changes struct {
	Events []Event `json:"events"`
	Error  string  `json:"error,omitempty"`
}

// Event is one change. Its name is relative to the watched directory.
type Event struct {
	Name string `json:"name"`
	Op   Op     `json:"op"`
	// Entry describes the file as it was when the event was sent, if it was still there.
	Entry *Entry `json:"entry,omitempty"`
}

// Op is a kind of change.
type Op string

// A rename is Renamed for the old name, and then Created for the new one.
const (
	Created Op = "create"
	Written Op = "write"
	Removed Op = "remove"
	Renamed Op = "rename"
	Chmoded Op = "chmod"
)
