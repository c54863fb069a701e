// Package drafted holds work in a draft or an image to what the same work does in place: random file operations, renamed
// directories, files of another owner or group, and the calls of a guest that seems to be root. It has only tests.
package drafted
