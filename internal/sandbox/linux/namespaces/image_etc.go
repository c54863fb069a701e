//go:build linux

package namespaces

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/layer/merged"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/login"
)

const (
	// largestEtc bounds a file of the image's that hutch adds to.
	largestEtc = 1 << 20

	// The caller's settings for git are apart from the image's, so that no draft takes a copy of them.
	gitSettings = plan.OwnDir + "/gitconfig"
	gitInclude  = "[include]\n\tpath = " + gitSettings + "\n"

	// apt would change to a user of its own, and gives up when it finds that it has not.
	aptSettings = "/etc/apt/apt.conf.d/00hutch"
	aptAsRoot   = "APT::Sandbox::User \"root\";\n"
)

// addFiles takes the plan's files that lie in the image, joined with the image's own. It gives those that lie in other
// mounts, with covers for the ones that a draft has replaced.
func (k *skeleton) addFiles(files []plan.Text) (later []plan.Text, err error) {
	if k.shape.Image.AsRoot && k.image.At(path.Dir(aptSettings)).Mode.IsDir() && k.shape.FromImage(aptSettings) {
		files = append(slices.Clip(files), plan.Text{Name: aptSettings, Content: aptAsRoot})
	}
	for _, file := range files {
		if !k.isBare(file.Name) {
			later = append(later, file)
			continue
		}
		if file.Name == "/etc/gitconfig" {
			later = append(later, plan.Text{Name: gitSettings, Content: file.Content})
		}
		tree, drafted := k.image, k.draft.At(file.Name)
		if drafted.Exists() {
			tree = merged.New(append(slices.Clip(k.shape.Image.Layers), k.shape.Draft.Root.Upper)...)
		}
		wanted, err := k.join(&file, tree.Resolve(file.Name))
		switch {
		case err != nil:
			return nil, err
		case !wanted || drafted.Mode.IsDir():
		case drafted.Exists():
			later = append(later, plan.Text{Name: covers + file.Name, Content: file.Content})
		default:
			k.reach(file.Name)
			k.files = append(k.files, file)
		}
	}
	return later, nil
}

// join adds to a file of hutch's what the image has under its name. It reports false if the image's will do.
func (k *skeleton) join(file *plan.Text, own merged.File) (wanted bool, err error) {
	var add func(text string) string
	switch file.Name {
	case "/etc/nsswitch.conf":
		return !own.Exists(), nil
	case "/etc/passwd":
		add = func(text string) string { return withAccount(text, file.Content, k.shape.UID) }
	case "/etc/group":
		add = func(text string) string { return withAccount(text, file.Content, k.shape.GID) }
	case login.SystemProfile:
		add = func(text string) string {
			return strings.Replace(text, "\n"+login.Profile, "", 1) + "\n" + login.Profile
		}
	case "/etc/gitconfig":
		file.Content = gitInclude
		add = func(text string) string {
			if strings.Contains(text, gitInclude) {
				return text
			}
			return text + "\n" + gitInclude
		}
	}
	if add == nil || !own.Exists() || !own.Mode.IsRegular() {
		return true, nil
	}
	text, ok := own.Read(largestEtc)
	if !ok {
		return false, fmt.Errorf("%s in the image cannot be read, or is larger than 1MiB", file.Name)
	}
	file.Content = add(text)
	return file.Content != text, nil
}

// withAccount gives an image's list of users or groups with the entry for id from ours. That comes before any other of
// the same id, so that programs find the guest's own home. Root's entry is the image's, if it has one.
func withAccount(list, ours string, id int) string {
	hasID := func(line string) bool {
		fields := strings.Split(strings.TrimSpace(line), ":")
		return len(fields) > 2 && fields[2] == strconv.Itoa(id)
	}
	entries := slices.Collect(strings.Lines(ours))
	entry := entries[slices.IndexFunc(entries, hasID)]
	lines := slices.Collect(strings.Lines(list))
	name, _, _ := strings.Cut(entry, ":")
	if name != "root" { // a draft or a committed image may have the entry of another run
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+":") })
	}
	at := slices.IndexFunc(lines, hasID)
	switch {
	case at >= 0 && name == "root":
		return list
	case at < 0:
		at = len(lines)
		if at > 0 && !strings.HasSuffix(lines[at-1], "\n") {
			entry = "\n" + entry
		}
	}
	return strings.Join(slices.Insert(lines, at, entry), "")
}
