package bus

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// objectChunkBytes is large, since a single server syncs each chunk.
const objectChunkBytes = 960 << 10

// hashedFile is an open file, and what it held when it was first read.
type hashedFile struct {
	*os.File
	size   int64
	sum    string // the SHA-256, in hex
	digest string // the same, as the object store writes it
	crc    uint32 // shows a later change, for much less than a second SHA-256
}

func hashFile(file *os.File) (hashedFile, error) {
	sha, crc := sha256.New(), crc32.NewIEEE()
	size, err := io.Copy(io.MultiWriter(sha, crc), file)
	return hashedFile{file, size, hex.EncodeToString(sha.Sum(nil)), digestOf(sha.Sum(nil)), crc.Sum32()}, err
}

func digestOf(sum []byte) string { return "SHA-256=" + base64.URLEncoding.EncodeToString(sum) }

// patience is how long to wait for another process that stores or checks the whole file.
func (f hashedFile) patience() time.Duration {
	return uploadPatience + time.Duration(f.size>>20)*uploadTimePerMiB
}

var errFileChanged = errors.New("the file changed meanwhile; submit it again")

// upload writes an object in the object store's format: its chunks on a subject of their own, and then its
// description. ObjectStore.Put is not used, because it never repeats a chunk that a failover has swallowed.
// Here each is acknowledged before the next is sent, so a repeat cannot change their order.
func (c *Conn) upload(ctx context.Context, name string, source hashedFile) error {
	info := newObject(ctx, name, rand.Text())
	info.Size, info.Digest, info.Chunks = uint64(source.size), source.digest, uint32((source.size+objectChunkBytes-1)/objectChunkBytes)
	if err := c.sendChunks(ctx, objectChunks+info.NUID, source); err != nil {
		c.discardChunks(ctx, info.NUID)
		return err
	}
	return c.describe(ctx, info)
}

func newObject(ctx context.Context, name, nuid string) jetstream.ObjectInfo {
	return jetstream.ObjectInfo{
		ObjectMeta: jetstream.ObjectMeta{Name: name, Headers: traceHeader(ctx), Opts: &jetstream.ObjectMetaOptions{ChunkSize: objectChunkBytes}},
		Bucket:     objectBucket, NUID: nuid,
	}
}

func (c *Conn) storePart(ctx context.Context, msg *nats.Msg, id string) error {
	ctx, cancel := context.WithTimeout(ctx, failoverPatience)
	defer cancel()
	return c.store(ctx, msg, id)
}

func (c *Conn) sendChunks(ctx context.Context, subject string, source hashedFile) error {
	buffer, crc := make([]byte, min(source.size, objectChunkBytes)), crc32.NewIEEE()
	for offset := int64(0); offset < source.size; offset += objectChunkBytes {
		chunk := buffer[:min(source.size-offset, objectChunkBytes)]
		if _, err := source.ReadAt(chunk, offset); errors.Is(err, io.EOF) {
			return errFileChanged
		} else if err != nil {
			return err
		}
		crc.Write(chunk)
		if err := c.storePart(ctx, &nats.Msg{Subject: subject, Data: chunk}, fmt.Sprint(subject, "@", offset)); err != nil {
			return err
		}
	}
	if crc.Sum32() != source.crc {
		return errFileChanged
	}
	return nil
}

// describe makes an object of chunks that are stored.
func (c *Conn) describe(ctx context.Context, info jetstream.ObjectInfo) error {
	description, err := json.Marshal(info)
	if err != nil {
		return err
	}
	msg := &nats.Msg{Subject: objectMetaSubject(info.Name), Header: nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}}, Data: description}
	err = c.storePart(ctx, msg, info.NUID)
	if _, refused := errors.AsType[*jetstream.APIError](err); refused { // without an answer it may be stored, and in use
		c.discardChunks(ctx, info.NUID)
	}
	return err
}

// discardChunks frees the room of chunks that no description names, even if ctx has ended. If NATS is away, they expire.
func (c *Conn) discardChunks(ctx context.Context, nuid string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), firstTry)
	defer cancel()
	if stream, err := c.stream(ctx, objectStream); err == nil {
		_ = stream.Purge(ctx, jetstream.WithPurgeSubject(objectChunks+nuid))
	}
}
