package plan

import "slices"

// Draft takes the writes that would go to the host's files. Its zero value is none.
type Draft struct {
	Name   string
	Dir    string // holds every layer
	Grants []Layer
	Root   Layer // over the image, if there is one

	// Altered has the names that a plan may mount on, where earlier runs have left something else than the host has.
	Altered map[string]Alteration
}

// Layer is where the writes at and beneath one name go.
type Layer struct {
	Name        string
	Upper, Work string // overlayfs's directories; for a file, Upper is its copy
	Host        Path   // the host's file of that name; zero for the root, or if it has gone
}

// Alteration is what a draft has made of a name.
type Alteration uint8

// The alterations.
const (
	Unaltered   Alteration = iota // the host's file, or a copy
	Removed                       // nothing has the name
	NowFile                       // something that is neither a directory nor a link
	NowDir                        // a directory
	NowLink                       // a symbolic link
	BeneathLink                   // a directory above it is now a link
)

// Over gives the layer that lies over a name of the host's.
func (d Draft) Over(name string) (Layer, bool) {
	i := slices.IndexFunc(d.Grants, func(layer Layer) bool { return Within(name, layer.Name) })
	if i < 0 {
		return Layer{}, false
	}
	return d.Grants[i], true
}
