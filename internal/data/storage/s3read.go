package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/minio/minio-go/v7"
)

var errBroken = errors.New("the download keeps breaking off")

// s3File reads one version of an object, by ranges. Unlike a minio.Object, it takes up a broken download
// where it stopped: a store drops the connection of a task that pauses to spill.
type s3File struct {
	store *s3
	ctx   context.Context
	path  string
	etag  string
	size  int64
	// stream serves Read, and runs to the end of the object.
	stream download
}

func (s *s3) Open(ctx context.Context, path string) (File, error) {
	f := &s3File{store: s, ctx: ctx, path: path}
	err := s.on(ctx, "open", path, func(o object) error {
		info, err := o.api.StatObject(ctx, o.bucket, o.key, minio.StatObjectOptions{})
		f.etag, f.size = info.ETag, info.Size
		return err
	})
	if err != nil {
		return nil, err
	}
	f.stream = download{file: f, end: f.size}
	return f, nil
}

func (f *s3File) Stat() (Entry, error) { return Entry{Size: f.size, Stamp: f.etag}, nil }

func (f *s3File) Read(p []byte) (int, error) { return f.stream.Read(p) }

func (f *s3File) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += f.stream.at
	case io.SeekEnd:
		offset += f.size
	}
	if offset < 0 {
		return 0, &fs.PathError{Op: "seek", Path: f.path, Err: fs.ErrInvalid}
	}
	if offset != f.stream.at {
		f.stream.stop()
		f.stream.at = offset
	}
	return offset, nil
}

func (f *s3File) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, &fs.PathError{Op: "read", Path: f.path, Err: fs.ErrInvalid}
	}
	wanted := max(min(int64(len(p)), f.size-offset), 0)
	d := download{file: f, at: offset, end: offset + wanted}
	defer d.stop()
	n, err := io.ReadFull(&d, p[:wanted])
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *s3File) Close() error {
	f.stream.stop()
	return nil
}

// download reads a range. It sends its request at the first Read.
type download struct {
	file    *s3File
	at, end int64

	body io.ReadCloser
}

func (d *download) Read(p []byte) (int, error) {
	if d.at >= d.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), d.end-d.at)]
	var retry backoff
	for {
		n, err := d.readOnce(p)
		if n > 0 || err == nil {
			return n, nil
		}
		if !errors.Is(err, errBroken) && !isOutage(err) || !retry.wait(d.file.ctx) {
			return 0, err
		}
	}
}

func (d *download) readOnce(p []byte) (int, error) {
	if d.body == nil {
		if err := d.start(); err != nil {
			return 0, err
		}
	}
	n, err := d.body.Read(p)
	if d.at += int64(n); err != nil {
		d.stop()
		// The cause is not wrapped, or it might pass for the end of the file.
		err = &fs.PathError{Op: "read", Path: d.file.path, Err: fmt.Errorf("%w: %s", errBroken, err.Error())}
	}
	return n, err
}

func (d *download) start() error {
	f := d.file
	return f.store.on(f.ctx, "read", f.path, func(o object) error {
		var options minio.GetObjectOptions
		if err := options.SetRange(d.at, d.end-1); err != nil {
			return err
		}
		if f.etag != "" {
			if err := options.SetMatchETag(f.etag); err != nil {
				return err
			}
		}
		body, info, header, err := o.api.GetObject(f.ctx, o.bucket, o.key, options)
		if err != nil {
			return err
		}
		d.body = body
		if f.etag != "" && info.ETag != "" && info.ETag != f.etag { // the store does not heed If-Match
			d.stop()
			return ErrReplaced
		}
		if info.Size >= 0 && info.Size != d.end-d.at || info.Size < 0 && d.at > 0 && header.Get("Content-Range") == "" {
			d.stop()
			return fmt.Errorf("asked for %d bytes from byte %d, the store sent others; Wick needs a store that serves ranges", d.end-d.at, d.at)
		}
		return nil
	})
}

func (d *download) stop() {
	if d.body != nil {
		d.body.Close()
		d.body = nil
	}
}
