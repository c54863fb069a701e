package fetch

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// Each coding takes memory to undo, and the server chooses how many there are.
const maxCodings = 5

// decode undoes a response's Content-Encoding. As on Node, a body with a coding
// that nobody knows is left as it is.
func decode(res *http.Response, useNode string) (io.Reader, error) {
	header := strings.ToLower(strings.Join(res.Header.Values("Content-Encoding"), ","))
	codings := strings.FieldsFunc(header, func(r rune) bool { return r == ',' || r == ' ' })
	unknown := func(coding string) bool {
		return !slices.Contains([]string{"gzip", "x-gzip", "deflate", "br", "zstd"}, coding)
	}
	if slices.ContainsFunc(codings, unknown) {
		return res.Body, nil
	}
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("the response has %d content codings, and the limit is %d", len(codings), maxCodings)
	}
	var body io.Reader = res.Body
	for _, coding := range slices.Backward(codings) {
		coded := bufio.NewReader(body)
		first, err := coded.Peek(1)
		switch {
		case err == io.EOF:
			return http.NoBody, nil
		case err != nil:
		case strings.HasSuffix(coding, "gzip"):
			body, err = gzip.NewReader(coded)
		case coding != "deflate":
			err = fmt.Errorf("the embedded runtime can't decode %s; leave it out of Accept-Encoding, or %s", coding, useNode)
		case first[0]&0x0f == 8:
			body, err = zlib.NewReader(coded)
		default: // some servers leave out zlib's wrapper
			body = flate.NewReader(coded)
		}
		if err != nil {
			return nil, err
		}
	}
	return body, nil
}
