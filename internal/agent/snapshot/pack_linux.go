package snapshot

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const (
	// batch is how many bytes of records wait to be sent. It is small, so that the other end can work meanwhile.
	batch = 64 << 10
	// maxExtent is the most of a file that one frame takes.
	maxExtent = 1 << 30
)

var errShrunk = errors.New("it shrank while it was being saved; pause the sandbox first")

// packer walks trees that a guest wrote, and may still be writing. It goes by descriptors, and follows no link.
type packer struct {
	out     io.Writer
	records []byte // the frame that is being filled
	buffer  []byte // for one call at a time

	boundary
	overlay bool
	links   map[uint64]int64 // by inode, for those that have several names
	path    []string         // of the entry at hand; a failure leaves it as it is
}

func pack(out io.Writer, files Files) error {
	p := &packer{out: out, records: make([]byte, frameHeader, maxRecords), buffer: make([]byte, maxData)}
	p.spool = files.Spool
	for _, tree := range files.Trees {
		p.path = []string{tree.Name}
		if err := p.tree(tree); err != nil {
			return at(p.path, err)
		}
	}
	return p.flush()
}

func (p *packer) tree(tree Tree) error {
	var fs unix.Statfs_t
	if unix.Fstatfs(int(tree.Dir.Fd()), &fs) == nil && fs.Flags&unix.ST_RDONLY != 0 {
		return nil // it is as it was made, and could not be restored
	}
	dir, s, done, err := openTop(cmp.Or(tree.Upper, tree.Dir))
	if err != nil {
		return err
	}
	defer done()
	p.device, p.overlay, p.links = s.device(), tree.Upper != nil, map[uint64]int64{}
	return p.directory(dir, describe(treeRecord, tree.Name, &s))
}

func describe(kind byte, name string, s *status) record {
	return record{
		kind: kind, name: name, mode: int64(s.permissions()),
		accessed: instant{s.Atime.Sec, int64(s.Atime.Nsec)}, modified: instant{s.Mtime.Sec, int64(s.Mtime.Nsec)},
	}
}

func (p *packer) directory(dir *layer.Dir, r record) error {
	if err := p.add(r); err != nil {
		return err
	}
	if err := p.xattrs(dir.FD, r); err != nil {
		return err
	}
	for { // a few names at a time, since the guest decides how many there are
		n, err := unix.Getdents(dir.FD, p.buffer[:8<<10])
		if err != nil && err != unix.ENOENT {
			return err
		} else if n <= 0 {
			return p.add(record{kind: leaveRecord})
		}
		_, _, names := unix.ParseDirent(p.buffer[:n], -1, nil)
		for _, name := range names {
			p.path = append(p.path, name)
			if err := p.entry(dir, name); err != nil {
				return err
			}
			p.path = p.path[:len(p.path)-1]
		}
	}
}

func (p *packer) entry(parent *layer.Dir, name string) error {
	s, err := stat(parent.FD, name)
	switch {
	case err == unix.ENOENT:
		return nil
	case err != nil:
		return err
	case p.excludes(&s):
		return nil
	}
	switch s.kind() {
	case unix.S_IFDIR:
		return p.subdirectory(parent, describe(dirRecord, name, &s))
	case unix.S_IFREG, unix.S_IFLNK, unix.S_IFIFO:
		return p.leaf(parent, name, &s)
	}
	if p.overlay { // a whiteout; or a socket, which is left out but has still replaced what had its name
		return p.add(record{kind: removedRecord, name: name})
	}
	return nil
}

func (p *packer) subdirectory(parent *layer.Dir, r record) error {
	if len(p.path) > 1+maxDepth {
		return errTooDeep
	}
	dir, err := parent.Enter(r.name)
	if err != nil {
		return err
	}
	defer dir.Close()
	if p.overlay && layer.IsOpaque(dir.FD) {
		r.kind = opaqueRecord
	}
	return p.directory(dir, r)
}

func (p *packer) leaf(parent *layer.Dir, name string, s *status) error {
	r := describe(fileRecord, name, s)
	if s.Nlink > 1 {
		if link, seen := p.links[s.Ino]; seen {
			return p.add(record{kind: linkRecord, name: name, link: link})
		}
		r.link = int64(len(p.links)) + 1
		p.links[s.Ino] = r.link
	}
	switch s.kind() {
	case unix.S_IFIFO:
		r.kind = fifoRecord
		return p.add(r)
	case unix.S_IFLNK:
		n, err := unix.Readlinkat(parent.FD, name, p.buffer)
		if err != nil {
			return err
		}
		r.kind, r.data = symlinkRecord, p.buffer[:n]
		return p.add(r)
	}
	// If something else has taken the name meanwhile, reading at an offset fails.
	fd, err := unix.Openat(parent.FD, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_NOATIME|unix.O_CLOEXEC, 0)
	if err == nil {
		defer fds.CloseAll(fd)
		return p.regular(fd, r, s)
	}
	file, err := parent.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return p.regular(int(file.Fd()), r, s)
}

func (p *packer) regular(fd int, r record, s *status) error {
	r.size = int64(s.Size)
	sparse := s.Blocks*512 < s.Size
	small := r.size <= maxData && !sparse
	if small && r.size > 0 {
		r.data = p.buffer[:r.size]
		if err := readAt(fd, r.data, 0); err != nil {
			return err
		}
	}
	if err := p.add(r); err != nil {
		return err
	}
	if err := p.xattrs(fd, r); err != nil || small {
		return err
	}
	for offset := int64(0); offset < r.size; {
		end := r.size
		if sparse {
			var err error
			if offset, end, err = nextExtent(fd, offset); err != nil || offset >= r.size {
				return err
			}
		}
		length := min(min(end, r.size)-offset, maxExtent)
		if err := p.extent(fd, offset, length); err != nil {
			return err
		}
		offset += length
	}
	return nil
}

// nextExtent finds the first data from an offset on. If there is none, start is beyond any file's end.
func nextExtent(fd int, from int64) (start, end int64, err error) {
	const never = 1<<63 - 1
	if start, err = unix.Seek(fd, from, unix.SEEK_DATA); err == nil {
		end, err = unix.Seek(fd, start, unix.SEEK_HOLE)
	}
	switch {
	case err == unix.ENXIO:
		return never, never, nil
	case err == nil && end <= start:
		err = errShrunk
	}
	return start, end, err
}

func readAt(fd int, into []byte, offset int64) error {
	for len(into) > 0 {
		n, err := unix.Pread(fd, into, offset)
		if n <= 0 {
			return cmp.Or(err, errShrunk)
		}
		into, offset = into[n:], offset+int64(n)
	}
	return nil
}

// extent sends a data frame. It is sent whole even if the file fails, so that the reason can follow it.
func (p *packer) extent(fd int, offset, length int64) (failure error) {
	if err := p.flush(); err != nil {
		return err
	}
	header := binary.BigEndian.AppendUint64(frame{dataFrame, uint32(offsetSize + length)}.bytes(), uint64(offset))
	if _, err := p.out.Write(header); err != nil {
		return err
	}
	for sent := sendFile(p.out, fd, offset, length); sent < length; sent += maxData {
		part := p.buffer[:min(length-sent, maxData)]
		if failure == nil {
			failure = readAt(fd, part, offset+sent)
		}
		if _, err := p.out.Write(part); err != nil {
			return err
		}
	}
	return failure
}

// xattrs sends the user attributes of an open file or directory.
func (p *packer) xattrs(fd int, of record) error {
	n, err := unix.Flistxattr(fd, nil) // with a buffer, the kernel would allocate as much for each file
	if n > 0 {
		n, err = unix.Flistxattr(fd, p.buffer)
	}
	if err == unix.ENOTSUP || n == 0 {
		return nil
	} else if err != nil {
		return os.NewSyscallError("listxattr", err)
	}
	if of.kind == fileRecord && of.mode&0o400 == 0 && unix.Fchmod(fd, uint32(of.mode)|0o400) == nil {
		defer func() { _ = unix.Fchmod(fd, uint32(of.mode)) }()
	}
	for name := range strings.SplitSeq(string(p.buffer[:n]), "\x00") {
		if !strings.HasPrefix(name, userXattrs) || p.overlay && strings.HasPrefix(name, overlayXattrs) {
			continue
		}
		n, err := unix.Fgetxattr(fd, name, p.buffer)
		if err != nil {
			return os.NewSyscallError("getxattr", err)
		}
		if err := p.add(record{kind: xattrRecord, name: name, data: p.buffer[:n]}); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) add(r record) error {
	p.records = r.appendTo(p.records)
	if len(p.records) < batch {
		return nil
	}
	return p.flush()
}

func (p *packer) flush() error {
	if len(p.records) == frameHeader {
		return nil
	}
	copy(p.records, frame{recordsFrame, uint32(len(p.records) - frameHeader)}.bytes())
	_, err := p.out.Write(p.records)
	p.records = p.records[:frameHeader]
	return err
}
