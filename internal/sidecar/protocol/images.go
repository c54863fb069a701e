package protocol

import "github.com/hutch-sandbox/hutch/image"

// PullImage fetches an image from its registry, even if one of that name is stored.
const PullImage Method[PullParams, image.Image] = "images.pull"

// PullParams name an image in a registry.
type PullParams struct {
	ByName
	// OnProgress is told how far the download is, for each layer that the store lacks.
	OnProgress Listener[PullProgress] `json:"onProgress,omitempty"`
}

// PullProgress tells how far the download of one layer has come.
type PullProgress struct {
	// Image is the name in full.
	Image string `json:"image"`
	// Layer is a digest.
	Layer string `json:"layer"`
	// Done and total count bytes, as the registry sends them.
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// LoadImages stores the images in a file, under the names in it.
const LoadImages Method[LoadParams, ImageList] = "images.load"

// LoadParams name a file of images.
type LoadParams struct {
	// File is from docker save, or is an OCI layout. It may be compressed, and a layout may be a directory.
	File string `json:"file"`
	// Name takes the place of the names in the file, which must then hold one image.
	Name Name `json:"name,omitempty"`
}

// ListImages gives the user's images, sorted by name.
const ListImages Method[None, ImageList] = "images.list"

// ImageList has images.
type ImageList struct {
	Images []image.Image `json:"images"`
}

// RemoveImage takes a name out of the store, with the layers that nothing else needs.
const RemoveImage Method[ByName, None] = "images.remove"

// CommitImage stores a draft's image, with all that the draft's runs have changed in it, under a new name.
const CommitImage Method[CommitParams, image.Image] = "images.commit"

// CommitParams name a draft, and the image that is made of it.
type CommitParams struct {
	Draft Name `json:"draft"`
	ByName
}
