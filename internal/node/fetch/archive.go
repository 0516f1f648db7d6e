package fetch

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

type limits struct {
	bytes   int64
	members int
}

var archiveLimits = limits{bytes: 16 << 30, members: 1_000_000}

const maxLinkTarget = 4096

// member is one entry of an archive of any format.
type member struct {
	name     string
	mode     fs.FileMode
	target   string // of a link
	hardLink bool
	content  io.Reader
}

type unpacker struct {
	root        *os.Root
	out         boundedWriter
	members     int
	memberLimit int
	links       []string
}

// unpack extracts a zip, tar or gzipped tar into the new folder dir. The format is told from the
// first bytes, since an object's name and an alias need have no extension.
func unpack(ctx context.Context, archive, dir string, bound limits) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	u := &unpacker{root: root, out: boundedWriter{ctx: ctx, limit: bound.bytes}, memberLimit: bound.members}
	in := bufio.NewReader(file)
	switch magic, _ := in.Peek(4); {
	case string(magic) == "PK\x03\x04" || string(magic) == "PK\x05\x06":
		err = u.zip(archive)
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		err = u.gzippedTar(in)
	default:
		err = u.tar(in)
	}
	if err == nil {
		err = u.checkLinks()
	}
	if err != nil {
		return fmt.Errorf("unpack it as a zip, tar or tar.gz archive: %w", err)
	}
	return nil
}

func (u *unpacker) zip(archive string) error {
	r, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer r.Close()
	for _, f := range r.File {
		if err := u.zipMember(f); err != nil {
			return fmt.Errorf("%q: %w", f.Name, err)
		}
	}
	return nil
}

func (u *unpacker) zipMember(f *zip.File) error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	m := member{name: f.Name, mode: f.Mode(), content: content}
	if m.mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, maxLinkTarget))
		if err != nil {
			return err
		}
		m.target = string(target)
	}
	return u.add(m)
}

func (u *unpacker) gzippedTar(in io.Reader) error {
	plain, err := gzip.NewReader(in)
	if err != nil {
		return err
	}
	if err := u.tar(plain); err != nil {
		return err
	}
	u.out.out = io.Discard
	_, err = io.Copy(&u.out, plain) // gzip's checksum comes after tar's end
	return err
}

func (u *unpacker) tar(in io.Reader) error {
	r := tar.NewReader(in)
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if h.Typeflag == tar.TypeXGlobalHeader { // git archive writes one
			continue
		}
		if err := u.add(member{h.Name, h.FileInfo().Mode(), h.Linkname, h.Typeflag == tar.TypeLink, r}); err != nil {
			return fmt.Errorf("%q: %w", h.Name, err)
		}
	}
}

func (u *unpacker) add(m member) error {
	if u.members++; u.members > u.memberLimit {
		return fmt.Errorf("the archive has more than the limit of %d members", u.memberLimit)
	}
	if err := u.out.ctx.Err(); err != nil {
		return err
	}
	name := filepath.Clean(m.name)
	if !filepath.IsLocal(name) {
		return errors.New("it lies outside the archive's folder")
	}
	if m.mode.IsDir() {
		return u.root.MkdirAll(name, 0o700)
	}
	if err := u.root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	_ = u.root.Remove(name)                       // of two members with one name, the later wins
	if m.hardLink || m.mode&fs.ModeSymlink != 0 { // a hard link may be to a symbolic one, in another folder
		u.links = append(u.links, name)
	}
	switch {
	case m.hardLink:
		return u.root.Link(m.target, name)
	case m.mode&fs.ModeSymlink != 0:
		if filepath.IsAbs(m.target) || !filepath.IsLocal(filepath.Join(filepath.Dir(name), m.target)) {
			return fmt.Errorf("it links to %q, outside the archive's folder", m.target)
		}
		return u.root.Symlink(m.target, name)
	case m.mode.IsRegular():
		file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400|m.mode&fileMode)
		if err != nil {
			return err
		}
		u.out.out = file
		_, err = io.Copy(&u.out, m.content)
		return errors.Join(err, file.Close())
	default:
		return errors.New("it is not a file, a folder or a link")
	}
}

// checkLinks follows each link once all are there, since one that looks local may lead out through another.
func (u *unpacker) checkLinks() error {
	for _, name := range u.links {
		if _, err := u.root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%q: it links to no place inside the archive's folder: %w", name, err)
		}
	}
	return nil
}
