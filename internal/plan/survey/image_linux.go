package survey

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/layer/merged"
	"github.com/hutch-sandbox/hutch/internal/plan"
)

// UseImage puts an image from the store in place of the host's system. Its author chose its variables and directory.
func UseImage(facts *plan.Facts, image plan.Image) error {
	given, err := layer.Store()
	if err != nil {
		return err
	}
	store, err := Resolve(given)
	if err != nil {
		return err
	}
	image.Store, image.Layers = store.Name, slices.Clone(image.Layers)
	for i, dir := range image.Layers {
		if rest, inStore := strings.CutPrefix(dir, given+"/"); inStore {
			image.Layers[i] = path.Join(store.Name, rest)
		}
	}
	if len(image.Layers) > 0 {
		top, err := Resolve(image.Layers[len(image.Layers)-1])
		if err != nil {
			return err
		}
		image.Top = top.ID
	}
	image.Env = slices.DeleteFunc(slices.Clone(image.Env), func(entry string) bool {
		return strings.IndexByte(entry, '=') < 1 || strings.ContainsRune(entry, 0)
	})
	if strings.ContainsRune(image.Dir, 0) {
		image.Dir = ""
	} else if image.Dir != "" {
		image.Dir = path.Join("/", image.Dir)
	}
	facts.Image, facts.OptIn = image, nil
	facts.System = slices.DeleteFunc(slices.Clone(facts.System), func(file plan.Path) bool { return !plan.Within(file.Name, "/sys") })
	hideStore(facts) // which a pull may just have made
	guardEnvironmentsFromImage(facts)
	if image.AsRoot && len(facts.Read) > 0 {
		closed := closedOverSockets(facts.Read)
		for _, dir := range closed {
			if slices.ContainsFunc(facts.Read, func(grant plan.Path) bool { return grant.Name == dir.Name }) { // a grant is never covered
				return fmt.Errorf("cannot grant %s to a guest that seems to be root: its mode keeps hutch from covering a socket in it; run chmod u+x on it", dir.Name)
			}
		}
		facts.Sockets = slices.Concat(facts.Sockets, closed)
	}
	return nil
}

// closedOverSockets finds the user's own directories beneath dirs whose modes keep [boundSockets] from a socket. They
// would not keep a guest that seems to be root from it, so each is covered whole.
func closedOverSockets(dirs []plan.Path) (list []plan.Path) {
	for _, name := range boundNames() {
		file, err := Resolve(name)
		for errors.Is(err, fs.ErrPermission) && name != "/" {
			name = path.Dir(name)
			file, err = Resolve(name)
		}
		if err == nil && file.Type == plan.Dir && file.UID == os.Geteuid() && beneath(file.Name, dirs) {
			list = append(list, file)
		}
	}
	return list
}

// guardEnvironmentsFromImage is [guardEnvironments] for those whose Python the host has, and the image lacks.
func guardEnvironmentsFromImage(facts *plan.Facts) {
	f, image := finder{facts: *facts}, merged.New(facts.Image.Layers...)
	for _, name := range facts.Environments {
		python, err := Resolve(name + "/bin/python")
		if err != nil || slices.ContainsFunc(facts.Stranded, func(l plan.Link) bool { return l.Name == name }) {
			continue
		}
		// The first name that leads out of the grants is the one that the guest will look for.
		way := append(python.Via, plan.Link{Name: python.Name})
		out := slices.IndexFunc(way, func(l plan.Link) bool { return !f.granted(l.Name) && executable(l.Name) })
		if out >= 0 && !image.Resolve(way[out].Name).Exists() {
			strand(facts, name, way[out].Name)
		}
	}
}

// GuestHas says whether the guest of an image began with a file of that name, in the image, its draft or a grant.
func GuestHas(shape *plan.Shape, name string) bool {
	if m := shape.At(name); shape.Shows(name) {
		inGrant := path.Join("/", strings.TrimPrefix(name, m.Name))
		return inGrant == "/" || merged.New(m.Source()).Resolve(inGrant).Exists() // a guest's link must not tell what the host has
	}
	layers := shape.Image.Layers
	if upper := shape.Draft.Root.Upper; upper != "" {
		layers = append(slices.Clip(layers), upper)
	}
	return shape.FromImage(name) && merged.New(layers...).Resolve(name).Exists()
}
