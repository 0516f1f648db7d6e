package storage

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const (
	// A part waits in a temporary file, not in memory: S3 takes none under 5 MiB, and a task may have many
	// drafts open. With S3's bound on parts, the largest file is 156 GiB.
	partSize    = 16 << 20
	maxParts    = 10_000
	spoolBuffer = 32 << 10

	// settleTime bounds a request that goes on after its context has ended.
	settleTime = 2 * time.Minute
)

// settled returns a context for a request that must not be abandoned: if it took effect unseen, after the
// clean-up, it would leave something behind.
func settled(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), settleTime)
}

func (*s3) MakeDir(context.Context, string) error { return nil }

func (o object) put(ctx context.Context, content []byte, options minio.PutObjectOptions) error {
	sums := newChecksums()
	_, _ = sums.Write(content)
	md5Base64, sha256Hex := sums.headers(o.bucket)
	options.DisableContentSha256 = true // it is hashed already
	_, err := o.api.PutObject(ctx, o.bucket, o.key, bytes.NewReader(content), int64(len(content)), md5Base64, sha256Hex, options)
	return err
}

// checksums hashes an upload: with SHA-256 for its signature, and with MD5 since a bucket with Object Lock
// wants more than that. The x-amz-checksum headers would do there too, but many stores refuse them.
type checksums struct{ md5, sha256 hash.Hash }

func newChecksums() checksums { return checksums{md5.New(), sha256.New()} }

func (c checksums) Write(p []byte) (int, error) {
	c.md5.Write(p)
	return c.sha256.Write(p)
}

func (c checksums) headers(bucket string) (md5Base64, sha256Hex string) {
	if !s3utils.IsS3ExpressBucket(bucket) { // a directory bucket refuses MD5, and has no Object Lock
		md5Base64 = base64.StdEncoding.EncodeToString(c.md5.Sum(nil))
	}
	return md5Base64, hex.EncodeToString(c.sha256.Sum(nil))
}

func (c checksums) reset() {
	c.md5.Reset()
	c.sha256.Reset()
}

func (s *s3) Create(ctx context.Context, path, _ string) (Draft, error) {
	d := &s3Draft{store: s, ctx: ctx, path: path, sums: newChecksums()}
	return d, s.on(ctx, "create", path, func(object) error { return nil })
}

// Publish takes a ticket of the upload's id and each part's ETag, a line each. That of an empty file,
// which needs no upload, is empty.
func (s *s3) Publish(ctx context.Context, path string, ticket Ticket) error {
	return s.on(ctx, "publish", path, func(o object) error {
		ctx, cancel := settled(ctx)
		defer cancel()
		if ticket == "" {
			return o.put(ctx, nil, minio.PutObjectOptions{})
		}
		lines := strings.Split(string(ticket), "\n")
		parts := make([]minio.CompletePart, len(lines)-1)
		for i, etag := range lines[1:] {
			parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: etag}
		}
		_, err := o.api.CompleteMultipartUpload(ctx, o.bucket, o.key, lines[0], parts, minio.PutObjectOptions{})
		return err
	})
}

func (s *s3) DropDrafts(ctx context.Context, dir string) error {
	return s.on(ctx, "drop the uploads in", dir, func(o object) error { return o.abortUploads(ctx) })
}

// abortUploads drops the drafts in a folder, such as those of tasks that died.
func (o object) abortUploads(ctx context.Context) error {
	var page minio.ListMultipartUploadsResult
	for more := true; more; more = page.IsTruncated {
		var err error
		if page, err = o.api.ListMultipartUploads(ctx, o.bucket, o.prefix(), page.NextKeyMarker, page.NextUploadIDMarker, "", 1000); err != nil {
			return err
		}
		for _, upload := range page.Uploads {
			if err := o.abort(ctx, upload.Key, upload.UploadID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o object) abort(ctx context.Context, key, upload string) error {
	if err := o.api.AbortMultipartUpload(ctx, o.bucket, key, upload); statusOf(err) != http.StatusNotFound {
		return err
	}
	return nil
}

type s3Draft struct {
	store *s3
	ctx   context.Context
	path  string

	upload string
	etags  []string

	// spool holds the part that is being filled, which sums has hashed.
	spool   *os.File
	out     *bufio.Writer
	sums    checksums
	spooled int64
}

func (d *s3Draft) Write(p []byte) (written int, err error) {
	if d.spool == nil {
		if d.spool, err = os.CreateTemp("", "wick-upload-*"); err != nil {
			return 0, fmt.Errorf("writing %s: %w; set TMPDIR to a folder with room", d.path, err)
		}
		os.Remove(d.spool.Name()) // where an open file can be removed, a crash then leaves nothing
		d.out = bufio.NewWriterSize(io.MultiWriter(d.spool, d.sums), spoolBuffer)
	}
	for written < len(p) && err == nil {
		var n int
		n, err = d.out.Write(p[written:][:min(int64(len(p)-written), partSize-d.spooled)])
		written += n
		if d.spooled += int64(n); err == nil && d.spooled == partSize {
			err = d.sendPart()
		}
	}
	return written, err
}

func (d *s3Draft) sendPart() error {
	return d.store.on(d.ctx, "write", d.path, func(o object) error {
		if len(d.etags) == maxParts {
			return fmt.Errorf("a file on S3 can be %s at most; use more partitions", humanize.IBytes(partSize*maxParts))
		}
		if err := cmp.Or(d.out.Flush(), d.begin(o), d.ctx.Err()); err != nil {
			return err
		}
		md5Base64, sha256Hex := d.sums.headers(o.bucket)
		part, err := o.api.PutObjectPart(d.ctx, o.bucket, o.key, d.upload, len(d.etags)+1, io.NewSectionReader(d.spool, 0, d.spooled), d.spooled,
			minio.PutObjectPartOptions{Md5Base64: md5Base64, Sha256Hex: sha256Hex, DisableContentSha256: true}) // it is hashed already
		if err != nil {
			return err
		}
		d.etags, d.spooled = append(d.etags, part.ETag), 0
		d.sums.reset()
		_, err = d.spool.Seek(0, io.SeekStart)
		return err
	})
}

func (d *s3Draft) begin(o object) (err error) {
	if d.upload == "" && d.ctx.Err() == nil {
		ctx, cancel := settled(d.ctx)
		defer cancel()
		d.upload, err = o.api.NewMultipartUpload(ctx, o.bucket, o.key, minio.PutObjectOptions{})
	}
	return err
}

// Sync leaves that to Finish, whose upload the store keeps safe.
func (*s3Draft) Sync() error { return nil }

func (d *s3Draft) Finish() (Ticket, error) {
	defer d.closeSpool()
	if d.spooled > 0 {
		if err := d.sendPart(); err != nil {
			return "", err
		}
	}
	return Ticket(strings.Join(append([]string{d.upload}, d.etags...), "\n")), nil
}

func (d *s3Draft) Discard() {
	d.closeSpool()
	if d.upload == "" {
		return
	}
	ctx, cancel := settled(d.ctx)
	defer cancel()
	if err := d.store.on(ctx, "discard", d.path, func(o object) error { return o.abort(ctx, o.key, d.upload) }); err != nil {
		slog.Warn("an unfinished upload is left until its write ends", "error", err)
	}
}

func (d *s3Draft) closeSpool() {
	if d.spool != nil {
		d.spool.Close()
		os.Remove(d.spool.Name())
		d.spool, d.out = nil, nil
	}
}
