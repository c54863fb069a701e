//go:build linux

package guestfs

import (
	"errors"
	"net/http"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// metadataPrefix is where programs that are written for E2B look.
const metadataPrefix = "user.e2b."

// attributes gives the extended attributes of n whose names have that prefix, as far as they fit in limit bytes.
func attributes(n *node, prefix string, limit int) (found map[string]string) {
	size, _ := unix.Listxattr(n.handle(), nil)
	if size <= 0 {
		return nil
	}
	names, value := make([]byte, size), make([]byte, limit)
	size, _ = unix.Listxattr(n.handle(), names)
	for name := range strings.SplitSeq(string(names[:max(size, 0)]), "\x00") {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if size, err := unix.Getxattr(n.handle(), name, value); err == nil && len(name)+size <= limit {
			if found == nil {
				found = map[string]string{}
			}
			found[name[len(prefix):]], limit = string(value[:size]), limit-len(name)-size
		}
	}
	return found
}

func readMetadata(n *node) map[string]string { return attributes(n, metadataPrefix, MaxMetadata) }

func checkMetadata(metadata map[string]string) error {
	const longestKey = 255 - len(metadataPrefix)
	size := 0
	for key, value := range metadata {
		if key == "" || len(key) > longestKey {
			return rpc.Refuse(http.StatusBadRequest, "a key of metadata must have from 1 to %d bytes", longestKey)
		}
		size += len(metadataPrefix) + len(key) + len(value)
	}
	if size > MaxMetadata {
		return rpc.Refuse(http.StatusBadRequest, "its metadata has %d bytes, with %d more for each key; the most is %d", size, len(metadataPrefix), MaxMetadata)
	}
	return nil
}

// writeMetadata gives a new file its metadata, by way of set.
func writeMetadata(set func(name, value string) error, metadata map[string]string) error {
	for key, value := range metadata {
		switch err := set(metadataPrefix+key, value); {
		case errors.Is(err, unix.ENOTSUP):
			const text = "its file system has no extended attributes, in which metadata is kept (tmpfs has them from Linux 6.6); upload it without metadata"
			return rpc.Refuse(http.StatusNotImplemented, text)
		case errors.Is(err, unix.ENOSPC):
			return rpc.Refuse(http.StatusInsufficientStorage, "its file system has no room for that much metadata")
		case err != nil:
			return err
		}
	}
	return nil
}
