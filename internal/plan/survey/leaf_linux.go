package survey

import "golang.org/x/sys/unix"

// plainLeaf says, without reading it, that a directory is no repository or project, and has no directory in it. Only
// some file systems count a directory's children among its links. It also gives the directory's status, or nil.
func plainLeaf(dir string) (*unix.Stat_t, bool) {
	fd, err := unix.Open(dir, unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer func() { _ = unix.Close(fd) }()
	var stat, inner unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return nil, false
	}
	var fs unix.Statfs_t
	absent := func(name string) bool { return unix.Fstatat(fd, name, &inner, unix.AT_SYMLINK_NOFOLLOW) == unix.ENOENT }
	return &stat, stat.Nlink == 2 && unix.Fstatfs(fd, &fs) == nil &&
		(fs.Type == unix.EXT4_SUPER_MAGIC || fs.Type == unix.XFS_SUPER_MAGIC || fs.Type == unix.TMPFS_MAGIC) && absent(".git") && absent("HEAD") && absent("package.json")
}
