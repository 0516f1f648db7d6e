package bus

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus/wire"
)

const (
	programPrefix = "programs/"
	stagedPrefix  = "staged/"
	// programFreshness is how long a stored program is used as it is. An older one is stored anew,
	// so that it does not expire under the application that is about to run it.
	programFreshness = 7 * day
	// programGrace is how long a program is safe from being removed to make room.
	programGrace = time.Hour
	// Another's upload of the same program is awaited for uploadPatience, and more for its size.
	uploadPatience   = time.Minute
	uploadTimePerMiB = time.Second
	// errCodeStoreFailed is the server's answer to a message that a full stream refuses.
	errCodeStoreFailed jetstream.ErrorCode = 10077
)

func (c *Conn) objects(ctx context.Context) (jetstream.ObjectStore, error) {
	store, err := ask(ctx, func(try context.Context) (jetstream.ObjectStore, error) { return c.js.ObjectStore(try, objectBucket) })
	if err != nil {
		return nil, explainMissing(objectBucket, err)
	}
	return store, nil
}

// PutProgram stores a binary under its SHA-256, unless it is there already and fresh.
func (c *Conn) PutProgram(ctx context.Context, path string) (wire.File, error) {
	return c.put(ctx, "", path)
}

// PutFile stages a file for one application, until [Conn.RemoveStaged]. Its Alias is its base name.
func (c *Conn) PutFile(ctx context.Context, app wire.AppID, path string) (wire.File, error) {
	if err := app.Validate(); err != nil {
		return wire.File{}, err
	}
	file, err := c.put(ctx, app, path)
	if err != nil {
		return wire.File{}, err
	}
	file.Alias = filepath.Base(path)
	return file, nil
}

// objectName is that of an application's file, or with no application, of a program.
func objectName(app wire.AppID, sum string) string {
	if app == "" {
		return programPrefix + sum
	}
	return stagedPrefix + string(app) + "/" + sum
}

func (c *Conn) put(ctx context.Context, app wire.AppID, path string) (wire.File, error) {
	opened, err := os.Open(path)
	if err != nil {
		return wire.File{}, err
	}
	defer opened.Close()
	source, err := hashFile(opened)
	if err != nil {
		return wire.File{}, err
	}
	if c.mediated() {
		return c.putThroughManager(ctx, app, source)
	}
	store, err := c.objects(ctx)
	if err != nil {
		return wire.File{}, err
	}
	file := wire.File{Object: objectName(app, source.sum), SHA256: source.sum}
	if err := c.ensureStored(ctx, store, file.Object, source); err != nil {
		return wire.File{}, fmt.Errorf("upload %s (%d bytes) to the object store %s: %w", path, source.size, objectBucket, err)
	}
	return file, nil
}

func (c *Conn) ensureStored(ctx context.Context, store jetstream.ObjectStore, name string, source hashedFile) error {
	old, usable, err := c.inspect(ctx, store, name, source.digest)
	if err != nil || usable {
		return err
	}
	if strings.HasPrefix(name, programPrefix) { // of many who submit one program at once, one uploads it
		turn, cancel := context.WithTimeout(ctx, source.patience())
		defer cancel()
		lease, err := c.acquire(turn, "upload."+source.sum, c.nats.Opts.Name)
		if err != nil {
			return fmt.Errorf("wait for another upload of it: %w", err)
		}
		defer lease.Release()
		if old, usable, err = c.inspect(ctx, store, name, source.digest); err != nil || usable {
			return err
		}
	}
	err = c.makingRoom(ctx, func() error { return c.upload(ctx, name, source) })
	if err == nil && old != nil {
		c.discardChunks(ctx, old.NUID)
	}
	return err
}

// inspect returns what is stored under a name, if anything, and whether it is fresh and has the digest and
// all its chunks. A failed upload or a crash of the server can leave a description without them.
func (c *Conn) inspect(ctx context.Context, store jetstream.ObjectStore, name, digest string) (_ *jetstream.ObjectInfo, usable bool, _ error) {
	object, err := describeObject(ctx, store, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil, false, nil
	}
	if err != nil || object.Digest != digest || time.Since(object.ModTime) >= programFreshness {
		return object, false, err
	}
	stream, err := c.stream(ctx, objectStream)
	if err != nil {
		return object, false, err
	}
	chunks := objectChunks + object.NUID
	info, err := ask(ctx, func(try context.Context) (*jetstream.StreamInfo, error) {
		return stream.Info(try, jetstream.WithSubjectFilter(chunks))
	})
	return object, err == nil && info.State.Subjects[chunks] == uint64(object.Chunks), err
}

func describeObject(ctx context.Context, store jetstream.ObjectStore, name string) (*jetstream.ObjectInfo, error) {
	return ask(ctx, func(try context.Context) (*jetstream.ObjectInfo, error) { return store.GetInfo(try, name) })
}

func objectMetaSubject(name string) string {
	return objectMeta + base64.URLEncoding.EncodeToString([]byte(name))
}

// makingRoom tries a write once more if the store was full.
func (c *Conn) makingRoom(ctx context.Context, write func() error) error {
	err := write()
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == errCodeStoreFailed {
		if err = c.evictPrograms(ctx); err == nil {
			err = write()
		}
	}
	return err
}

// evictPrograms removes the older half of the programs.
func (c *Conn) evictPrograms(ctx context.Context) error {
	store, err := c.objects(ctx)
	if err != nil {
		return err
	}
	programs, err := listObjects(ctx, store, programPrefix)
	if err != nil {
		return err
	}
	programs = slices.DeleteFunc(programs, func(o *jetstream.ObjectInfo) bool { return time.Since(o.ModTime) < programGrace })
	slices.SortFunc(programs, func(a, b *jetstream.ObjectInfo) int { return a.ModTime.Compare(b.ModTime) })
	return c.purgeObjects(ctx, programs[:(len(programs)+1)/2])
}

// RemoveStaged removes the secrets, the notes and every file that was staged for the application. A person may not,
// and what they staged for a submission that was never made expires.
func (c *Conn) RemoveStaged(ctx context.Context, app wire.AppID) error {
	if err := app.Validate(); err != nil || c.mediated() {
		return err
	}
	if err := c.removeStagedMessages(ctx, app); err != nil {
		return err
	}
	store, err := c.objects(ctx)
	if err != nil {
		return err
	}
	staged, err := listObjects(ctx, store, stagedPrefix+string(app)+"/")
	if err != nil {
		return err
	}
	return c.purgeObjects(ctx, staged)
}

func listObjects(ctx context.Context, store jetstream.ObjectStore, prefix string) ([]*jetstream.ObjectInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	all, err := store.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, fmt.Errorf("list the object store %s: %w", objectBucket, err)
	}
	return slices.DeleteFunc(all, func(o *jetstream.ObjectInfo) bool { return !strings.HasPrefix(o.Name, prefix) }), nil
}

// purgeObjects is used in place of ObjectStore.Delete, which writes a marker: a full store refuses
// that, and every later listing would read it.
func (c *Conn) purgeObjects(ctx context.Context, objects []*jetstream.ObjectInfo) error {
	if len(objects) == 0 {
		return nil
	}
	stream, err := c.stream(ctx, objectStream)
	if err != nil {
		return explainMissing(objectBucket, err)
	}
	for _, object := range objects {
		for _, subject := range []string{objectChunks + object.NUID, objectMetaSubject(object.Name)} {
			if err := stream.Purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
				return fmt.Errorf("remove the object %q: %w", object.Name, err)
			}
		}
	}
	return nil
}

// GetObject copies an object to w, and checks its length. A missing one is [wire.CodeNotFound].
func (c *Conn) GetObject(ctx context.Context, name string, w io.Writer) error {
	store, err := c.objects(ctx)
	if err != nil {
		return err
	}
	info, err := describeObject(ctx, store, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return wire.Errorf(wire.CodeNotFound, "the object store %s has no object %q", objectBucket, name)
	}
	if err != nil {
		return fmt.Errorf("look up the object %q: %w", name, err)
	}
	// ObjectStore.Get is not used, because it cannot be cancelled while it waits for a chunk.
	var size uint64
	err = c.read(ctx, objectStream, objectChunks+info.NUID, nil, func(chunk jetstream.Msg) error {
		size += uint64(len(chunk.Data()))
		_, err := w.Write(chunk.Data())
		return err
	})
	if err == nil && size != info.Size {
		return fmt.Errorf("the object %q has %d of its %d bytes: it expired or was replaced; submit again", name, size, info.Size)
	}
	return err
}
