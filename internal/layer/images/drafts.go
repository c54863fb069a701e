package images

import (
	"errors"
	"fmt"

	"github.com/hutch-sandbox/hutch/internal/layer/drafts"
)

// draftsByImage gives the names of the drafts over each image, by its ID.
func draftsByImage() (map[string][]string, error) {
	names, err := drafts.Names()
	if err != nil {
		return nil, err
	}
	users := map[string][]string{}
	for _, name := range names {
		image, err := drafts.ImageOf(name)
		if errors.Is(err, drafts.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("the draft %s may need an image: %w", name, err)
		}
		users[image.ID] = append(users[image.ID], name)
	}
	return users, nil
}
