package scratch

import "io/fs"

// owned is true, since each user has a directory of their own for temporary files.
func owned(fs.FileInfo) bool { return true }

func footprint(info fs.FileInfo) (bytes int64, inode uint64) { return info.Size(), 0 }
