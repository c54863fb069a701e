package plan

import (
	"slices"
	"strings"
)

// RootHome is the home of a guest that seems to be root.
const RootHome = "/root"

// Image is a root of the guest's that is not made of the host's system. Its zero value is none.
type Image struct {
	Name, ID string
	Store    string    // the real name of the folder that it is kept in
	Layers   []string  // by their real names, the lowest first
	Top      [2]uint64 // device and inode of the last, so that a plan differs when the image was removed and stored again
	Env      []string  // NAME=VALUE
	Dir      string    // its working directory, or ""
	AsRoot   bool      // the guest seems to be root
	HasHome  bool      // the guest is interactive, and the image has a directory at [InteractiveHome]
}

// IsSystem says whether name lies where a system, the host's or an image's, keeps its programs and their settings.
func IsSystem(name string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return slices.Contains([]string{"bin", "etc", "lib", "lib32", "lib64", "libx32", "sbin", "usr"}, top)
}

// InImage says whether the guest has an image as its root.
func (s *Shape) InImage() bool { return s.Image.ID != "" }

// HomeInImage says that the home is a directory of the image like any other, so that a draft keeps it.
func (s *Shape) HomeInImage() bool {
	return (s.Home == RootHome || s.Image.HasHome) && len(s.HomeMounts) == 0
}

// FromImage says whether name is the image's to show, since nothing is mounted at or above it.
func (s *Shape) FromImage(name string) bool {
	m := s.At(name)
	own := Within(name, "/proc") || Within(name, "/dev") || Within(name, "/sys") || Within(name, OwnDir)
	inHome := s.HomeInImage() && Within(name, s.Home) && (s.PnpmStore == "" || !Within(name, s.PnpmStore))
	return s.InImage() && !own && (m.Kind == None || m.Kind == Hide && !m.Nested) && (inHome || !s.InScratch(name))
}

// HasImageDir says whether the guest is sure to have the working directory that its image names.
func (s *Shape) HasImageDir() bool {
	dir := s.Image.Dir
	m := s.At(dir)
	return dir != "" && (s.FromImage(dir) || dir == "/tmp" || m.Name == dir && m.Type == Dir && s.Shows(dir))
}
