package survey

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// listsAuthorities says whether a file is a bundle of certificate authorities, such as pip, requests and conda
// bring along. It matches *.pem, is no secret, and TLS fails without it. It is told by its content, since a
// guest can give a directory any name or marker: many certificates, and besides only comments and titles.
func listsAuthorities(name string) bool {
	const leastCertificates, smallest, largest = 20, 8 << 10, 4 << 20
	if !slices.Contains([]string{".pem", ".crt"}, filepath.Ext(name)) {
		return false
	}
	if info, err := os.Lstat(name); err != nil || info.Size() < smallest || info.Size() > largest {
		return false
	}
	certificates, inside, afterTitle := 0, false, false
	for line := range strings.Lines(head(name, largest)) {
		line = strings.TrimSpace(line)
		switch {
		case afterTitle && (line == "" || strings.Trim(line, "=") != ""): // curl's bundle underlines each title
			return false
		case afterTitle:
			afterTitle = false
		case line == "-----BEGIN CERTIFICATE-----" && !inside:
			inside = true
		case line == "-----END CERTIFICATE-----" && inside:
			certificates, inside = certificates+1, false
		case strings.Contains(line, "-----BEGIN"):
			return false
		case !inside && line != "" && line[0] != '#':
			afterTitle = true
		}
	}
	return certificates >= leastCertificates && !inside && !afterTitle
}
