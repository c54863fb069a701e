package images

// draftsByImage gives the names of the drafts over each image, by its ID.
func draftsByImage() (map[string][]string, error) { return nil, nil }
