package images_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/internal/layer/merged"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/internal/testenv/testimage"
)

// stacked gives an image with one layer for each name, which holds a file of that name.
func stacked(t *testing.T, names ...string) (image testimage.Image) {
	for _, name := range names {
		image = image.With(t, testimage.File(name, name))
	}
	return image
}

func wantFiles(t *testing.T, image *images.Image, want ...string) {
	t.Helper()
	tree := merged.New(image.Layers...)
	if got, _ := tree.List(tree.At("/"), 100); !slices.Equal(got, want) {
		t.Errorf("%s has %q, want %q", image.Name, got, want)
	}
}

func wantCount(t *testing.T, store, dir string, want int) {
	t.Helper()
	if got, _ := os.ReadDir(filepath.Join(store, "images", dir)); len(got) != want {
		t.Errorf("%s has %v, want %d", dir, got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func find(t *testing.T, name string) *images.Image {
	t.Helper()
	image, err := images.Find(name)
	testenv.Check(t, err)
	return image
}

// serving gives a source that is not local, and whose layers pass through a function.
func serving(image testimage.Image, name string, serve func(index int, plain []byte) io.Reader) images.Source {
	source := image.Source(name)
	source.Local = false
	source.Open = func(_ context.Context, index int) (io.ReadCloser, error) {
		return io.NopCloser(serve(index, image.Layers[index])), nil
	}
	return source
}

func gzipped(plain []byte) io.Reader {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(plain)
	_ = writer.Close()
	return &out
}

func TestLayersAreDecompressedAndShared(t *testing.T) {
	store := testimage.Store(t)
	image := stacked(t, "a", "b", "c")
	image.Env, image.Dir = []string{"A=1", "no value", "=x", "B=\x00"}, "work/"
	source := serving(image, "one", func(index int, plain []byte) io.Reader {
		return []io.Reader{bytes.NewReader(plain), gzipped(plain), bytes.NewReader(zstd.EncodeTo(nil, plain))}[index]
	})
	source.Volatile = false
	added, err := images.Add(t.Context(), source)
	testenv.Check(t, err)
	for _, name := range []string{"one", "docker.io/library/one:latest", added.ID, added.ID[7:], added.ID[7:19]} {
		got := find(t, name)
		if text := fmt.Sprintln(got.Name, got.Size, got.Env, got.Dir, got.Created.Year()); text != "docker.io/library/one:latest 3 [A=1] /work 2026\n" {
			t.Errorf("%s is %s", name, text)
		}
		wantFiles(t, got, "a", "b", "c")
	}
	second, err := images.Add(t.Context(), serving(stacked(t, "a", "b", "d"), "two", func(index int, plain []byte) io.Reader {
		if index != 2 {
			t.Errorf("layer %d is fetched again", index)
		}
		return bytes.NewReader(plain)
	}))
	testenv.Check(t, err)
	wantFiles(t, second, "a", "b", "d")
	wantCount(t, store, "layers", 4)
	if info, err := os.Stat(filepath.Join(store, "images")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("others can enter the store: %v, %v", info, err)
	}
}

func TestBadImagesLeaveNothing(t *testing.T) {
	store := testimage.Store(t)
	t.Setenv(images.SizeVariable, "1M")
	good, cut := stacked(t, "a"), errors.New("the line was cut")
	from := func(readers ...io.Reader) images.Source {
		return serving(good, "bad", func(int, []byte) io.Reader { return io.MultiReader(readers...) })
	}
	configured := func(old, new string) images.Source {
		source := good.Source("bad")
		source.Config = bytes.Replace(source.Config, []byte(old), []byte(new), 1)
		return source
	}
	half := testimage.File("half", strings.Repeat("x", 600<<10))
	for want, source := range map[string]images.Source{
		"damaged or forged":          from(bytes.NewReader(stacked(t, "b").Layers[0])),
		"unexpected EOF":             from(bytes.NewReader(good.Layers[0][:100])),
		"the line was cut":           from(gzipped(good.Layers[0]), iotest.ErrReader(cut)),
		"compressed by xz":           from(strings.NewReader("\xfd7zXZ\x00")),
		"window size exceeded":       from(strings.NewReader("\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00")),
		"set HUTCH_IMAGE_SIZE":       testimage.Image{}.With(t, half, half).Source("bad"),
		`built for "linux/vax"`:      configured(runtime.GOARCH, "vax"),
		"has no SHA-256 digest":      configured("sha256:", "sha256:../"),
		"names no layers":            testimage.Image{}.Source("bad"),
		"128 layers":                 stacked(t, slices.Repeat([]string{"a"}, 128)...).Source("bad"),
		"configuration is larger":    configured("{", "{"+strings.Repeat(" ", images.MaxConfig)),
		"variables are larger":       configured(`"Env":null`, `"Env":["`+half.Content+`"]`),
		`"../a" is no name of an im`: good.Source("../a"),
	} {
		_, err := images.Add(t.Context(), source)
		wantError(t, err, want)
		for _, dir := range []string{"names", "ids", "layers", "tmp"} {
			wantCount(t, store, dir, 0)
		}
	}
	_, err := images.Add(t.Context(), testimage.Image{}.With(t, half).With(t, half).Source("bad"))
	wantError(t, err, "larger than 1M") // the limit is for all layers together
}

func TestAFailedFetchEndsTheOthers(t *testing.T) {
	testimage.Store(t)
	cut := errors.New("the line was cut")
	source := serving(stacked(t, "a", "b", "c"), "image", nil)
	source.Open = func(ctx context.Context, index int) (io.ReadCloser, error) {
		if index == 2 {
			return nil, cut
		}
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if _, err := images.Add(t.Context(), source); !errors.Is(err, cut) {
		t.Errorf("got %v", err)
	}
}

type stall struct{}

func (stall) Read([]byte) (int, error) {
	fmt.Println("stalled")
	return os.Stdin.Read(make([]byte, 1))
}

func TestAKilledAddIsResumed(t *testing.T) {
	image := stacked(t, "a").With(t, testimage.File("b", "b"), testimage.File("c", strings.Repeat("c", 200<<10)))
	if os.Getenv("HUTCH_TEST_STALL") != "" {
		source := serving(image, "image", func(index int, plain []byte) io.Reader {
			if index == 0 {
				return bytes.NewReader(plain)
			}
			return io.MultiReader(bytes.NewReader(plain[:100<<10]), stall{})
		})
		source.Local = true
		_, err := images.Add(t.Context(), source)
		t.Fatal(err)
	}
	store := testimage.Store(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "HUTCH_TEST_STALL=1")
	_, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	testenv.Check(t, inErr, outErr, child.Start())
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "stalled\n" {
		t.Fatalf("the child said %q", line)
	}
	stacked(t, "other").Add(t, "other")
	testenv.Check(t, images.Remove(t.Context(), "other"))
	wantCount(t, store, "tmp", 1) // a writer at work is left alone
	testenv.Check(t, child.Process.Kill())
	_ = child.Wait()

	if _, err := images.Find("image"); !errors.Is(err, images.ErrMissing) {
		t.Errorf("half an image: %v", err)
	}
	var fetched atomic.Int32
	added, err := images.Add(t.Context(), serving(image, "image", func(_ int, plain []byte) io.Reader {
		fetched.Add(1)
		return bytes.NewReader(plain)
	}))
	testenv.Check(t, err)
	wantFiles(t, added, "a", "b", "c")
	wantCount(t, store, "tmp", 0)
	wantCount(t, store, "layers", 2)
	if fetched.Load() != 1 {
		t.Errorf("%d layers were fetched, want 1", fetched.Load())
	}
}

func TestAddsAndRemovesAtOnce(t *testing.T) {
	store := testimage.Store(t)
	var all sync.WaitGroup
	for worker := range 4 {
		name, top := fmt.Sprint("image", worker), fmt.Sprint("c", worker%2)
		source := serving(stacked(t, "a", "b", top), name, func(_ int, plain []byte) io.Reader { return bytes.NewReader(plain) })
		all.Go(func() {
			for range 5 {
				image, err := images.Add(t.Context(), source)
				if err != nil {
					t.Error(err)
					return
				}
				release, err := image.Hold()
				if err != nil {
					t.Error(err)
					return
				}
				if err := images.Remove(t.Context(), name); err != nil {
					t.Error(err)
				}
				wantFiles(t, image, "a", "b", top)
				release()
			}
		})
	}
	all.Wait()
	stacked(t, "z").Add(t, "last")
	wantCount(t, store, "layers", 1)
	wantCount(t, store, "tmp", 0)
}
