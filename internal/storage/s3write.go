package storage

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/minio/minio-go/v7"
)

const (
	// A part waits in a temporary file, not in memory: S3 takes none under 5 MiB, and a task may have many
	// drafts open. With S3's bound on parts, the largest file is 156 GiB.
	partSize    = 16 << 20
	maxParts    = 10_000
	spoolBuffer = 32 << 10

	// claimName is the empty object by which one of two writers wins a folder.
	claimName = "_CLAIMED"
	// settleTime bounds a request that goes on after its context has ended.
	settleTime = 2 * time.Minute
)

// settled returns a context for a request that must not be abandoned: if it took effect unseen, after the
// clean-up, it would leave something behind.
func settled(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), settleTime)
}

func (s *s3) MakeDir(ctx context.Context, dir string) error {
	return s.on("mkdir", dir, func(o object) error {
		if _, err := s.stat(ctx, o); !errors.Is(err, fs.ErrNotExist) {
			return cmp.Or(err, fs.ErrExist)
		}
		var ifAbsent minio.PutObjectOptions
		ifAbsent.SetMatchETagExcept("*")
		err := s.putEmpty(ctx, object{o.bucket, o.prefix() + claimName}, ifAbsent)
		if status := statusOf(err); status == http.StatusPreconditionFailed || status == http.StatusConflict {
			return fs.ErrExist
		}
		return err
	})
}

func (s *s3) putEmpty(ctx context.Context, o object, options minio.PutObjectOptions) error {
	ctx, cancel := settled(ctx)
	defer cancel()
	options.DisableContentSha256 = true
	_, err := s.api.PutObject(ctx, o.bucket, o.key, bytes.NewReader(nil), 0, "", "", options)
	return err
}

func (s *s3) Create(ctx context.Context, path, _ string) (Draft, error) {
	d := &s3Draft{store: s, ctx: ctx, path: path, sum: sha256.New()}
	return d, s.on("create", path, func(object) error { return nil })
}

// Publish takes a ticket of the upload's id and each part's ETag, a line each. That of an empty file,
// which needs no upload, is empty.
func (s *s3) Publish(ctx context.Context, path string, ticket Ticket) error {
	return s.on("publish", path, func(o object) error {
		if ticket == "" {
			return s.putEmpty(ctx, o, minio.PutObjectOptions{})
		}
		lines := strings.Split(string(ticket), "\n")
		parts := make([]minio.CompletePart, len(lines)-1)
		for i, etag := range lines[1:] {
			parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: etag}
		}
		ctx, cancel := settled(ctx)
		defer cancel()
		_, err := s.api.CompleteMultipartUpload(ctx, o.bucket, o.key, lines[0], parts, minio.PutObjectOptions{})
		return err
	})
}

func (s *s3) Seal(ctx context.Context, dir string) error {
	return s.on("seal", dir, func(o object) error {
		if err := s.abortUploads(ctx, o); err != nil {
			return err
		}
		return s.api.RemoveObject(ctx, o.bucket, o.prefix()+claimName, minio.RemoveObjectOptions{})
	})
}

func (s *s3) Remove(ctx context.Context, path string) error {
	return s.on("remove", path, func(o object) error {
		if o.key == "" {
			return errors.New("a whole bucket is never emptied; name a folder in it")
		}
		return cmp.Or(s.abortUploads(ctx, o), s.removeObjects(ctx, o), s.api.RemoveObject(ctx, o.bucket, o.key, minio.RemoveObjectOptions{}))
	})
}

func (s *s3) removeObjects(ctx context.Context, dir object) error {
	var listing, removal error
	results, err := s.api.RemoveObjectsWithIter(ctx, dir.bucket, s.objects(ctx, dir.bucket, dir.prefix(), true, &listing), minio.RemoveObjectsOptions{})
	if err != nil {
		return err
	}
	for result := range results {
		removal = cmp.Or(removal, result.Err)
	}
	return cmp.Or(listing, removal, ctx.Err())
}

// abortUploads drops the drafts in a folder, such as those of tasks that died.
func (s *s3) abortUploads(ctx context.Context, dir object) error {
	var page minio.ListMultipartUploadsResult
	for more := true; more; more = page.IsTruncated {
		var err error
		if page, err = s.api.ListMultipartUploads(ctx, dir.bucket, dir.prefix(), page.NextKeyMarker, page.NextUploadIDMarker, "", 1000); err != nil {
			return err
		}
		for _, upload := range page.Uploads {
			if err := s.abort(ctx, object{dir.bucket, upload.Key}, upload.UploadID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *s3) abort(ctx context.Context, o object, upload string) error {
	if err := s.api.AbortMultipartUpload(ctx, o.bucket, o.key, upload); statusOf(err) != http.StatusNotFound {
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

	// spool holds the part that is being filled, of which sum is the hash.
	spool   *os.File
	out     *bufio.Writer
	sum     hash.Hash
	spooled int64
}

func (d *s3Draft) Write(p []byte) (written int, err error) {
	if d.spool == nil {
		if d.spool, err = os.CreateTemp("", "wick-upload-*"); err != nil {
			return 0, fmt.Errorf("writing %s: %w; set TMPDIR to a folder with room", d.path, err)
		}
		os.Remove(d.spool.Name()) // where an open file can be removed, a crash then leaves nothing
		d.out = bufio.NewWriterSize(io.MultiWriter(d.spool, d.sum), spoolBuffer)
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
	return d.store.on("write", d.path, func(o object) error {
		if len(d.etags) == maxParts {
			return fmt.Errorf("a file on S3 can be %s at most; use more partitions", humanize.IBytes(partSize*maxParts))
		}
		if err := cmp.Or(d.out.Flush(), d.begin(o), d.ctx.Err()); err != nil {
			return err
		}
		part, err := d.store.api.PutObjectPart(d.ctx, o.bucket, o.key, d.upload, len(d.etags)+1, io.NewSectionReader(d.spool, 0, d.spooled), d.spooled,
			minio.PutObjectPartOptions{Sha256Hex: hex.EncodeToString(d.sum.Sum(nil)), DisableContentSha256: true}) // it is hashed already
		if err != nil {
			return err
		}
		d.etags, d.spooled = append(d.etags, part.ETag), 0
		d.sum.Reset()
		_, err = d.spool.Seek(0, io.SeekStart)
		return err
	})
}

func (d *s3Draft) begin(o object) (err error) {
	if d.upload == "" && d.ctx.Err() == nil {
		ctx, cancel := settled(d.ctx)
		defer cancel()
		d.upload, err = d.store.api.NewMultipartUpload(ctx, o.bucket, o.key, minio.PutObjectOptions{})
	}
	return err
}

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
	if err := d.store.on("discard", d.path, func(o object) error { return d.store.abort(ctx, o, d.upload) }); err != nil {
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
