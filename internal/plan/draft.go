package plan

// Draft takes the writes that would go to the host's files. Its zero value is none.
type Draft struct {
	Name   string
	Grants []Layer
	Root   Layer // over the image, if there is one
}

// Layer is where the writes at and beneath one name go.
type Layer struct {
	Name        string
	Upper, Work string // overlayfs's directories; for a file, Upper is its copy
}
