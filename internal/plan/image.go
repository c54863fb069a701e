package plan

// Image is a root of the guest's that is not made of the host's system. Its zero value is none.
type Image struct {
	Name, ID string
	Layers   []string // the lowest first
	AsRoot   bool     // the guest seems to be root
}
