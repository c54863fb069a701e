package browser

import (
	"context"
	"math"

	"github.com/hutch-sandbox/hutch/script"
)

const (
	maxShotHeight = 8000
	// A picture larger than maxPNG, which is likely a photograph, is taken again as a JPEG.
	maxPNG = 1 << 20
)

type shotArgs struct{ FullPage bool }

// shot describes a screenshot to the script, which does not get the picture.
type shot struct {
	status
	MIMEType string `json:"mimeType"`
	Width    int    `json:"width"`
	Height   int    `json:"height"`
	Bytes    int    `json:"bytes"`
}

func (s *session) screenshot(ctx context.Context, t *tab, args shotArgs) (result shot, err error) {
	result.Width, result.Height = viewWidth, viewHeight
	request := params{}
	if args.FullPage {
		var layout struct{ CSSContentSize struct{ Height float64 } }
		if err := s.conn.call(ctx, t.target, "Page.getLayoutMetrics", nil, &layout); err != nil {
			return result, err
		}
		result.Height = int(max(viewHeight, min(math.Ceil(layout.CSSContentSize.Height), maxShotHeight)))
		request = params{"captureBeyondViewport": true, "clip": params{"x": 0, "y": 0, "width": result.Width, "height": result.Height, "scale": 1}}
	}
	s.conn.post(t.target, "Page.bringToFront", nil)
	var reply struct{ Data []byte }
	for _, format := range []string{"png", "jpeg"} {
		request["format"], result.MIMEType = format, "image/"+format
		if err := s.conn.call(ctx, t.target, "Page.captureScreenshot", request, &reply); err != nil {
			return result, err
		}
		if result.Bytes = len(reply.Data); result.Bytes <= maxPNG {
			break
		}
	}
	if err := script.Attach(ctx, script.Image{MIMEType: result.MIMEType, Data: reply.Data}); err != nil {
		return result, err
	}
	result.status, err = s.status(ctx)
	return result, err
}
