package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/config/units"
	"github.com/hutch-sandbox/hutch/policy"
)

// addLayers gives cmd the flags of drafts and images. The function that it returns gives the options that they ask for.
func addLayers(cmd *cobra.Command) func() (hutch.SessionOptions, error) {
	var options hutch.SessionOptions
	flags := cmd.Flags()
	flags.StringVar(&options.Draft, "draft", "", "keep every write in the draft `NAME`, and leave the host's files as they are")
	size := flags.String("draft-size", "", "the most `SIZE` that the draft may take on disk (default 8GiB)")
	flags.StringVar(&options.Image, "image", "", "run in the files of `IMAGE`, which is pulled if need be")
	flags.BoolVar(&options.AsRoot, "as-root", false, "seem to be root in the image, with no power on the host")
	return func() (hutch.SessionOptions, error) {
		for _, name := range []string{"draft", "image"} { // an unset variable must not lead to writing in place
			if flag := flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
				return options, fmt.Errorf("--%s needs a name", name)
			}
		}
		if flags.Changed("draft-size") {
			bytes, err := units.ParseSize(*size)
			if err != nil {
				return options, fmt.Errorf("--draft-size: %w", err)
			}
			options.DraftSize = policy.Size(bytes)
		}
		return options, nil
	}
}
