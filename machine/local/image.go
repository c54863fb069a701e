//go:build linux

package local

import (
	"errors"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/layer/images"
	"github.com/hutch-sandbox/hutch/machine"
)

// checkImage refuses a spec whose image is not stored, before anything is made for it.
func checkImage(spec machine.Spec) error {
	switch {
	case spec.Image == "" && spec.AsRoot:
		return final(machine.Invalid, "a machine can seem to be root only in an image; set Spec.Image")
	case spec.Image == "":
		return nil
	}
	if _, err := images.Find(spec.Image); errors.Is(err, images.ErrMissing) {
		return imageMissing(spec.Image)
	} else if err != nil {
		return final(machine.ImageMissing, "cannot use the image %.200q: %v", spec.Image, err)
	}
	return nil
}

// imageMissing says nothing of the store, whose other images are no business of a tenant's.
func imageMissing(name string) error {
	return final(machine.ImageMissing, "this host does not have the image %.200q; its operator must pull or load it with hutch image", name)
}

// storeEnv names the store for a keeper, which has another working directory.
func storeEnv() []string {
	store, err := layer.Store()
	if err != nil {
		return nil
	}
	return []string{layer.Variable + "=" + store}
}
