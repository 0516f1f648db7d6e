package bus

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/contexts"
)

// A person sends a file's chunks to the ResourceManager, which stores them where only that person's go. It then
// reads them back, so that nobody can put other bytes under a program's checksum. It keeps nothing in memory between
// messages, so an upload outlasts a failover.

const chunkSubject = wire.Root + "rm.chunk."

func (c *Conn) putThroughManager(ctx context.Context, app wire.AppID, source hashedFile) (file wire.File, err error) {
	req := wire.ObjectRequest{SHA256: source.sum, App: app}
	if file, err = callManager(ctx, c, wire.ObjectRoute, req); !errors.Is(err, wire.CodeNotFound) {
		return file, err
	}
	req.Upload = rand.Text()
	if err = c.sendChunks(ctx, chunkSubject+req.Upload, source); err != nil {
		req.Abandon = true
		_ = Publish(ctx, c, wire.Topic[wire.ObjectRequest](wire.ObjectRoute), req) // if it is lost, they expire
		return file, err
	}
	// A try may take as long as reading the file back does, which is longer than callManager would give it.
	ctx, cancel := context.WithTimeout(ctx, source.patience()+failoverPatience)
	defer cancel()
	for {
		try, endTry := context.WithTimeout(ctx, source.patience())
		file, err = Call(try, c, wire.ObjectRoute, req)
		if endTry(); !errors.Is(err, ErrNoAnswer) || !contexts.Delay(ctx, retryWait) {
			return file, err
		}
	}
}

func uploadID(from wire.CredentialID, upload string) (string, error) {
	return string(from) + "-" + upload, wire.ValidateID("upload", upload)
}

// ServeChunks stores those of the people whom check lets through. It keeps none of their headers, some of which
// would have JetStream remove other messages.
func (c *Conn) ServeChunks(check func(wire.CredentialID) error) (*Subscription, error) {
	return c.listenToPeople(chunkSubject+"*", func(ctx context.Context, from wire.CredentialID, msg *nats.Msg) {
		nuid, err := uploadID(from, strings.TrimPrefix(msg.Subject, chunkSubject))
		ctx, cancel := context.WithTimeout(ctx, failoverPatience)
		defer cancel()
		if err = errors.Join(err, check(from)); err == nil {
			err = c.makingRoom(ctx, func() error {
				return c.store(ctx, &nats.Msg{Subject: objectChunks + nuid, Data: msg.Data}, string(from)+msg.Header.Get(jetstream.MsgIDHeader))
			})
		}
		if err != nil {
			refuseAsJetStream(msg, err)
			return
		}
		data, _ := json.Marshal(jetstream.PubAck{Stream: objectStream}) // strings and numbers
		_ = msg.Respond(data)
	})
}

// PutFor answers a person's request on [wire.ObjectRoute].
func (c *Conn) PutFor(ctx context.Context, from wire.CredentialID, req wire.ObjectRequest) (wire.File, error) {
	sum, err := hex.DecodeString(req.SHA256)
	if err != nil || len(sum) != sha256.Size {
		return wire.File{}, wire.Errorf(wire.CodeInvalid, "the sha256 %.80q is not 64 hexadecimal digits", req.SHA256)
	}
	store, err := c.objects(ctx)
	if err != nil {
		return wire.File{}, err
	}
	file := wire.File{Object: objectName(req.App, hex.EncodeToString(sum)), SHA256: hex.EncodeToString(sum)}
	old, usable, err := c.inspect(ctx, store, file.Object, digestOf(sum))
	if err != nil || req.Upload == "" {
		if err == nil && !usable {
			err = wire.Errorf(wire.CodeNotFound, "the object store does not have it yet")
		}
		return file, err
	}
	nuid, err := uploadID(from, req.Upload)
	switch {
	case err != nil, old != nil && old.NUID == nuid:
		return file, err
	case usable || req.Abandon:
		c.discardChunks(ctx, nuid)
		return file, nil
	}
	if err = c.describeUpload(ctx, file.Object, nuid, digestOf(sum)); err == nil && old != nil {
		c.discardChunks(ctx, old.NUID)
	}
	return file, err
}

func (c *Conn) describeUpload(ctx context.Context, name, nuid, digest string) error {
	info, hash := newObject(ctx, name, nuid), sha256.New()
	err := c.read(ctx, objectStream, objectChunks+nuid, nil, func(chunk jetstream.Msg) error {
		hash.Write(chunk.Data())
		info.Chunks, info.Size = info.Chunks+1, info.Size+uint64(len(chunk.Data()))
		return nil
	})
	if info.Digest = digestOf(hash.Sum(nil)); err == nil && info.Digest != digest {
		err = wire.Errorf(wire.CodeInvalid, "what was uploaded does not have the checksum that was given; submit it again")
	}
	if err != nil {
		c.discardChunks(ctx, nuid)
		return err
	}
	return c.describe(ctx, info)
}

// CheckObjects refuses a person's submission if it names an object that is neither a program, by its checksum, nor
// a file that was staged for it.
func CheckObjects(s wire.Submission) error {
	for _, f := range append([]wire.File{s.Program}, s.Files...) {
		staged := s.ID != "" && strings.HasPrefix(f.Object, stagedPrefix+string(s.ID)+"/")
		if f.Object != "" && !staged && f.Object != programPrefix+f.SHA256 {
			return wire.Errorf(wire.CodeForbidden, "the object %.200q was not uploaded for this application; use `natsctl submit`, or give a path", f.Object)
		}
	}
	return nil
}
