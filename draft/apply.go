package draft

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/layer/drafts"
)

// ApplyOptions says what [Apply] does. The zero value applies the whole draft, unless there is a conflict.
type ApplyOptions struct {
	// Paths limits it to the changes at and beneath these, each of which must have one. They may be relative.
	Paths []string
	// Force lets the draft win each conflict, so that what the host changed at those paths is lost. It also applies
	// a draft during whose run the machine went down. It does not change what is withheld.
	Force bool
}

// Applied is what [Apply] did. No list is nil.
type Applied struct {
	Changes []Change `json:"changes"`
	// Withheld has the changes that stay in the draft because they may not be applied, such as those to hidden files.
	Withheld []Notice `json:"withheld"`
	// Cautions has the applied files that tools run by themselves, and the links that lead out of the grants.
	Cautions []Notice `json:"cautions"`
	// Removed says that nothing was left in the draft, so that it is gone.
	Removed bool `json:"removed"`
}

// Notice says something about a path.
type Notice struct {
	Path   string `json:"path"` // absolute; a guest chose it, so it may hold any character
	Reason string `json:"reason"`
}

// ConflictError says that [Apply] changed nothing, because the host has changed paths that the draft changes too.
type ConflictError struct {
	Draft string
	Paths []string // absolute
}

func (e *ConflictError) Error() string {
	const shown = 3
	var names []string
	for _, name := range e.Paths[:min(len(e.Paths), shown)] {
		names = append(names, drafts.Printable(name))
	}
	list := strings.Join(names, ", ")
	if len(e.Paths) > shown {
		list += fmt.Sprintf(" and %d more", len(e.Paths)-shown)
	}
	return fmt.Sprintf("draft %s is not applied, because the host has also changed %s; apply other paths, force it, or discard it", e.Draft, list)
}

// Apply makes a draft's changes in the host's files, and takes them out of the draft. It follows no link, makes no
// set-uid file or device, and withholds changes to what is hidden, guarded or read-only.
//
// After an error, a cancel or a [*ConflictError], nothing has changed unless the error says so. If the process is
// killed, whatever next uses the draft finishes the apply or rolls it back.
func Apply(ctx context.Context, name string, options ApplyOptions) (*Applied, error) {
	d, err := drafts.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	done, err := d.Apply(ctx, options.Paths, options.Force)
	if conflicts, ok := errors.AsType[drafts.Conflicts](err); ok {
		return nil, &ConflictError{Draft: name, Paths: conflicts}
	} else if err != nil {
		return nil, err
	}
	return &Applied{done.Changes, notices(done.Withheld), notices(done.Cautions), done.Removed}, nil
}

func notices(from []drafts.Notice) []Notice {
	all := make([]Notice, len(from))
	for i, notice := range from {
		all[i] = Notice(notice)
	}
	return all
}
