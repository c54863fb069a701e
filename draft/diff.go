package draft

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/layer/diff"
	"github.com/hutch-sandbox/hutch/internal/layer/drafts"
	"github.com/hutch-sandbox/hutch/internal/result"
)

// DiffOptions choose what [Diff] shows. The zero value shows all, as a unified diff.
type DiffOptions struct {
	// Paths limit it to the changes at and beneath them. One that has none is an error.
	Paths []string
	// Dir is where relative Paths start, and names beneath it are shown relative to it. It defaults to the working directory.
	Dir string
	// Stat gives a line for each file in place of its content.
	Stat bool
	// Color adds a terminal's escape sequences.
	Color bool
	// Raw writes the lines of files as they are, for git apply and patch. Without it, control characters and others
	// that cannot be seen are spelled out, as in <U+000D>. Do not show raw text on a terminal.
	Raw bool
}

// Diff writes a draft's changes to w, in git's form. Lines that begin with "# " tell of conflicts, of files that tools
// run by themselves, and of what else that form cannot say. Binary files, hidden ones and those above 16 MiB are only
// named, and git's own objects are counted. It writes nothing for a draft that changes nothing.
func Diff(ctx context.Context, w io.Writer, name string, options DiffOptions) error {
	d, err := drafts.Inspect(ctx, name)
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return err
	}
	paths := slices.Clone(options.Paths)
	for i, typed := range paths {
		if typed != "" && !filepath.IsAbs(typed) {
			paths[i] = filepath.Join(dir, typed)
		}
	}
	changes, err := d.Review(ctx, paths)
	if err != nil {
		return err
	}
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		dir = real
	}
	out := diff.NewWriter(w, diff.Options{Stat: options.Stat, Color: options.Color, Raw: options.Raw})
	for _, note := range notes(d) {
		out.Note(note)
	}
	if !slices.ContainsFunc(paths, func(name string) bool { return strings.Contains(name+"/", "/.git/") }) {
		changes = sumUpGit(out, changes, dir)
	}
	for _, c := range changes {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		file := diff.File{Name: relative(c.Path, dir), Hidden: c.Hidden, Warnings: c.Warnings}
		file.Old, file.New = side(c.Change, c.Old, d.OpenOld), side(c.Change, c.New, d.OpenNew)
		if err := out.Add(file); err != nil {
			return err
		}
	}
	return out.Close()
}

func notes(d *drafts.Draft) (notes []string) {
	history := d.History()
	if history.Running {
		notes = append(notes, "A run is still using this draft.")
	}
	if history.Crashed {
		notes = append(notes, "The machine went down during a run in this draft, so the files that it wrote last may be incomplete.")
	}
	if _, image := d.Root(); d.ChangesImage() {
		notes = append(notes, fmt.Sprintf("The draft also changes the image %s, which is not shown. `hutch image commit %s NAME` keeps that.", image.Name, d.Name))
	}
	return notes
}

func side(c drafts.Change, s drafts.State, open func(drafts.Change) (*os.File, error)) diff.Side {
	return diff.Side{Exists: s.Exists, Mode: s.Mode, Size: s.Size, Target: s.Target, Open: func() (io.ReadCloser, error) { return open(c) }}
}

func relative(name, dir string) string {
	if name == dir {
		return "."
	}
	return strings.TrimPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

// sumUpGit writes a note for each repository in place of the files that git makes by itself, and gives the other changes.
func sumUpGit(out *diff.Writer, changes []drafts.Reviewed, dir string) (rest []drafts.Reviewed) {
	var folders []string
	sums := map[string]*Info{}
	for _, c := range changes {
		folder := gitsOwn(c)
		if folder == "" {
			rest = append(rest, c)
			continue
		}
		if sums[folder] == nil {
			folders, sums[folder] = append(folders, folder), &Info{}
		}
		sums[folder].count(c.Change)
	}
	for _, folder := range folders {
		out.Note(fmt.Sprintf("%s: git's own files, %d added and %d deleted", relative(folder, dir), sums[folder].Added, sums[folder].Deleted))
	}
	return rest
}

// gitsOwn gives the folder in a repository that sums c up, if it adds or deletes an object or a sample of a hook. Git
// never rewrites those, and makes their names up itself, so anything else there is worth a look.
func gitsOwn(c drafts.Reviewed) string {
	dir, base := path.Dir(c.Path), path.Base(c.Path)
	if !strings.Contains(dir, "/.git/") || c.Kind == result.Modified || len(c.Warnings) > 0 || !c.Old.IsRegular() && !c.New.IsRegular() {
		return ""
	}
	if path.Base(dir) == "hooks" && path.Ext(base) == ".sample" {
		return dir
	}
	id := path.Base(dir) + base
	if rest, ok := strings.CutPrefix(id, "packpack-"); ok {
		id = strings.TrimSuffix(rest, path.Ext(rest))
	}
	if path.Base(path.Dir(dir)) != "objects" || len(id) != 40 && len(id) != 64 || strings.Trim(id, "0123456789abcdef") != "" {
		return ""
	}
	return path.Dir(dir)
}
