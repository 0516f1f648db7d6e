package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const (
	s3Scheme = "s3://"
	// statPage is more than the one key that shows a folder, since SeaweedFS may fill a page with emptied folders.
	statPage = 100
)

// s3 is an object store. A folder is the keys that start with its own and a slash. A draft is a multipart
// upload to its final key, which shows nothing until it is completed.
type s3 struct {
	config  s3Config
	keys    *keyring
	options minio.Options
	home    regional
	// elsewhere has the client of each bucket that is not in home's region.
	elsewhere sync.Map
}

// object is a path in its parts. The key of a bucket's root is empty.
type object struct {
	bucket, key string
	// api is set for each try at a request.
	api regional
}

func parseObject(path string) (object, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(path, s3Scheme), "/")
	if err := s3utils.CheckValidBucketName(bucket); err != nil {
		return object{}, fmt.Errorf("%w; write s3://bucket/key, with no wildcard in the bucket's name", err)
	}
	// Stores differ on where such a key leads.
	if key != "" && slices.ContainsFunc(strings.Split(key, "/"), func(name string) bool { return name == "" || name == "." || name == ".." }) {
		return object{}, errors.New(`a key cannot have "//", "." or ".." as a folder; write it without`)
	}
	return object{bucket: bucket, key: key}, nil
}

func (o object) path() string {
	if o.key == "" {
		return s3Scheme + o.bucket
	}
	return s3Scheme + o.bucket + "/" + o.key
}

// prefix starts the key of everything in the folder.
func (o object) prefix() string {
	if o.key == "" {
		return ""
	}
	return o.key + "/"
}

func (s *s3) Stat(ctx context.Context, path string) (entry Entry, err error) {
	err = s.on(ctx, "stat", path, func(o object) (err error) {
		entry, err = o.stat(ctx)
		return err
	})
	entry.Name = path[strings.LastIndex(path, "/")+1:]
	return entry, err
}

func (o object) stat(ctx context.Context) (Entry, error) {
	var info minio.ObjectInfo
	var asFile error
	if o.key != "" {
		info, asFile = o.api.StatObject(ctx, o.bucket, o.key, minio.StatObjectOptions{})
		if asFile == nil && info.Size > 0 || asFile != nil && statusOf(asFile) == 0 {
			return Entry{Size: info.Size, Stamp: info.ETag}, asFile
		}
	}
	// Some tools mark a folder with an empty object. And a refusal to list, unlike one to stat, says why.
	for first := range o.api.ListObjectsIter(ctx, o.bucket, minio.ListObjectsOptions{Prefix: o.prefix(), Recursive: true, MaxKeys: statPage}) {
		return Entry{Kind: Folder}, first.Err
	}
	switch {
	case ctx.Err() != nil:
		return Entry{}, ctx.Err()
	case o.key == "":
		return Entry{Kind: Folder}, nil
	case statusOf(asFile) == http.StatusNotFound, asFile == nil && info.ContentType == "application/x-directory":
		return Entry{}, fs.ErrNotExist
	}
	return Entry{Stamp: info.ETag}, asFile
}

// list yields the objects in a folder whose names start with prefix, a thousand to a request. Unless deep is
// set, each folder stands for what is in it.
func (o object) list(ctx context.Context, prefix string, deep bool, failure *error) iter.Seq[minio.ObjectInfo] {
	return func(yield func(minio.ObjectInfo) bool) {
		for info := range o.api.ListObjectsIter(ctx, o.bucket, minio.ListObjectsOptions{Prefix: o.prefix() + prefix, Recursive: deep}) {
			if *failure = info.Err; info.Err != nil || !yield(info) {
				return
			}
		}
		*failure = cmp.Or(*failure, ctx.Err()) // minio-go ends a cancelled listing as if it were complete
	}
}

func (s *s3) List(ctx context.Context, dir string) ([]Entry, error) {
	return s.Search(ctx, dir, "", false)
}

func (s *s3) Search(ctx context.Context, dir, prefix string, deep bool) ([]Entry, error) {
	var root folderTree
	err := s.on(ctx, "list", dir, func(o object) (err error) {
		root = folderTree{}
		for info := range o.list(ctx, prefix, deep, &err) {
			root.add(strings.TrimPrefix(info.Key, o.prefix()), info)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return root.entries(deep), nil
}

// folderTree sorts keys into the folders that their slashes imply.
type folderTree struct {
	files   []Entry
	folders map[string]*folderTree
}

func (t *folderTree) add(key string, info minio.ObjectInfo) {
	name, rest, inFolder := strings.Cut(key, "/")
	switch {
	case inFolder:
		if t.folders == nil {
			t.folders = map[string]*folderTree{}
		}
		if t.folders[name] == nil {
			t.folders[name] = &folderTree{}
		}
		t.folders[name].add(rest, info)
	case name != "": // else it is the object that marks this folder
		t.files = append(t.files, Entry{Name: name, Size: info.Size, Stamp: info.ETag})
	}
}

func (t *folderTree) entries(deep bool) []Entry {
	entries := slices.DeleteFunc(t.files, func(e Entry) bool { return e.Size == 0 && t.folders[e.Name] != nil })
	for name, folder := range t.folders {
		entry := Entry{Name: name, Kind: Folder}
		if name == "" {
			entry.Kind = Special // no path can name what is behind "//"
		} else if deep {
			entry.Children = new(folder.entries(deep))
		}
		entries = append(entries, entry)
	}
	return entries
}
