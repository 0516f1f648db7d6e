package bus

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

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
	return hashedFile{file, size, hex.EncodeToString(sha.Sum(nil)), jetstream.GetObjectDigestValue(sha), crc.Sum32()}, err
}

var errFileChanged = errors.New("the file changed meanwhile; submit it again")

// upload writes an object in the object store's format: its chunks on a subject of their own, and then its
// description. ObjectStore.Put is not used, because it never repeats a chunk that a failover has swallowed.
// Here each is acknowledged before the next is sent, so a repeat cannot change their order.
func (c *Conn) upload(ctx context.Context, name string, source hashedFile) error {
	info := jetstream.ObjectInfo{
		ObjectMeta: jetstream.ObjectMeta{Name: name, Headers: traceHeader(ctx), Opts: &jetstream.ObjectMetaOptions{ChunkSize: objectChunkBytes}},
		Bucket:     objectBucket, NUID: rand.Text(), Size: uint64(source.size), Digest: source.digest,
	}
	store := func(msg *nats.Msg) error {
		patience, cancel := context.WithTimeout(ctx, failoverPatience)
		defer cancel()
		return c.store(patience, msg, fmt.Sprint(info.NUID, "@", info.Chunks))
	}
	described := false
	defer func() {
		if !described {
			c.discardChunks(ctx, info.NUID)
		}
	}()

	buffer, crc := make([]byte, min(source.size, objectChunkBytes)), crc32.NewIEEE()
	for offset := int64(0); offset < source.size; offset += objectChunkBytes {
		chunk := buffer[:min(source.size-offset, objectChunkBytes)]
		if _, err := source.ReadAt(chunk, offset); errors.Is(err, io.EOF) {
			return errFileChanged
		} else if err != nil {
			return err
		}
		crc.Write(chunk)
		if err := store(&nats.Msg{Subject: objectChunks + info.NUID, Data: chunk}); err != nil {
			return err
		}
		info.Chunks++
	}
	if crc.Sum32() != source.crc {
		return errFileChanged
	}
	description, err := json.Marshal(info)
	if err != nil {
		return err
	}
	err = store(&nats.Msg{Subject: objectMetaSubject(name), Header: nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}}, Data: description})
	_, refused := errors.AsType[*jetstream.APIError](err)
	described = !refused // without an answer it may be stored, and in use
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
