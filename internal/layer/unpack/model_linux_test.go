package unpack_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer/unpack"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func (m tree) removeBeneath(name string) {
	maps.DeleteFunc(m, func(other, _ string) bool { return strings.HasPrefix(other, name+"/") })
}

func (m tree) put(name, content string) {
	if content != "/" {
		m.removeBeneath(name)
	}
	m[name] = content
}

func randomName(random *rand.Rand) string {
	name := ""
	for range 1 + random.IntN(3) {
		name = path.Join(name, string(rune('a'+random.IntN(3))))
	}
	return name
}

// randomLayer gives entries, and changes the model as the OCI specification says: marks first, wherever they stand.
func randomLayer(random *rand.Rand, model tree) (layer entries) {
	var marks entries
	for range random.IntN(4) {
		name := randomName(random)
		if random.IntN(2) == 0 {
			marks = append(marks, whiteout(name))
			delete(model, name)
		} else {
			marks = append(marks, opaque(name))
		}
		model.removeBeneath(name)
	}
	for range random.IntN(8) {
		name := randomName(random)
		for i, c := range name {
			if c == '/' {
				layer = append(layer, dir(name[:i]))
				model.put(name[:i], "/")
			}
		}
		switch content := fmt.Sprint(random.Int()); random.IntN(4) {
		case 0:
			layer = append(layer, dir(name))
			model.put(name, "/")
		case 1:
			layer = append(layer, symlink(name, "nowhere"))
			model.put(name, "->")
		default:
			layer = append(layer, file(name, content))
			model.put(name, content)
		}
	}
	for _, mark := range marks {
		layer = slices.Insert(layer, random.IntN(len(layer)+1), mark)
	}
	return layer
}

// mounted reads a tree through the kernel. A name that is listed and cannot be opened is an error.
func mounted(t *testing.T, root string) tree {
	found := tree{}
	testenv.Check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case entry.IsDir():
			found[name] = "/"
		case entry.Type() == fs.ModeSymlink:
			found[name] = "->"
		default:
			var content []byte
			content, err = os.ReadFile(filepath.Join(root, name))
			found[name] = string(content)
		}
		return err
	}))
	return found
}

// Random layers are unpacked and mounted. Random changes through that mount are then packed, and unpacked over them.
func TestTheKernelShowsWhatTheModelHas(t *testing.T) {
	alone := testenv.SoleUser(0)
	alone.Cloneflags |= unix.CLONE_NEWNS
	if !testenv.InChild(t, alone) {
		return
	}
	for seed := range uint64(16) {
		random, model, top := rand.New(rand.NewPCG(seed, 0)), tree{}, t.TempDir()
		var layers []entries
		for range 4 {
			layers = append(layers, randomLayer(random, model))
		}
		dirs, err := stack(t, top, layers...)
		testenv.Check(t, err)
		root, upper := overlay(t, top, dirs)
		if got := mounted(t, root); !maps.Equal(got, model) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, model)
		}

		for range 10 { // most of these fail, which changes nothing
			name := filepath.Join(root, randomName(random))
			if random.IntN(2) == 0 {
				_ = os.RemoveAll(name)
			}
			switch random.IntN(4) {
			case 0:
				_ = os.MkdirAll(name, 0o755)
			case 1:
				_ = os.WriteFile(name, []byte("written"), 0o644)
			case 2:
				_ = os.Link(filepath.Join(root, randomName(random)), name)
			}
		}
		want := mounted(t, root)
		testenv.Check(t, testenv.Unmount(root), os.Mkdir(top+"/committed", 0o700))
		var archive bytes.Buffer
		_, err = unpack.Pack(t.Context(), &archive, upper, func(string) bool { return false }, roomy)
		testenv.Check(t, err)
		_, err = unpack.Layer(t.Context(), &archive, top+"/committed", dirs, roomy)
		testenv.Check(t, err)
		root, _ = overlay(t, top, append(dirs, top+"/committed"))
		if got := mounted(t, root); !maps.Equal(got, want) {
			t.Fatalf("seed %d, committed: got %v, want %v", seed, got, want)
		}
		testenv.Check(t, testenv.Unmount(root))
	}
}

func overlay(t *testing.T, parent string, lowers []string) (root, upper string) {
	own, err := os.MkdirTemp(parent, "")
	root, upper = own+"/root", own+"/upper"
	testenv.Check(t, err, os.Mkdir(root, 0o700), os.Mkdir(upper, 0o700), os.Mkdir(own+"/work", 0o700))
	lowers = slices.Clone(lowers)
	slices.Reverse(lowers)
	options := fmt.Sprintf("userxattr,volatile,lowerdir=%s,upperdir=%s,workdir=%s/work", strings.Join(lowers, ":"), upper, own)
	if err := testenv.Mount("overlay", root, "overlay", unix.MS_NODEV, options); err != nil {
		testenv.Lacks(t, "overlays in a user namespace: %v", err)
	}
	return root, upper
}
