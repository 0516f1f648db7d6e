package storage

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
)

// removalBatch is the most keys that one request may remove.
const removalBatch = 1000

// Prune removes the folder's marker, which takes no file with it. SeaweedFS keeps a folder that has been
// emptied, and counts it towards a listing's page.
func (s *s3) Prune(ctx context.Context, dir string) {
	if o, err := parseObject(dir); err == nil && o.key != "" {
		_ = s.clientFor(o.bucket).RemoveObject(ctx, o.bucket, o.prefix(), minio.RemoveObjectOptions{})
	}
}

// Unlink takes paths in one bucket.
func (s *s3) Unlink(ctx context.Context, paths ...string) error {
	if len(paths) == 0 {
		return nil
	}
	var bucket string
	if err := s.on(ctx, "remove", paths[0], func(first object) error { bucket = first.bucket; return nil }); err != nil {
		return err
	}
	keys := make([]string, len(paths))
	for i, path := range paths {
		keys[i] = strings.TrimPrefix(path, s3Scheme+bucket+"/")
	}
	return s.removeKeys(ctx, bucket, keys)
}

func (s *s3) Remove(ctx context.Context, path string) error {
	var dir object
	var keys []string
	err := s.on(ctx, "remove", path, func(o object) (err error) {
		if o.key == "" {
			return errors.New("a whole bucket is never emptied; name a folder in it")
		}
		dir, keys = o, nil
		for info := range o.list(ctx, "", true, &err) {
			keys = append(keys, info.Key)
		}
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(s.DropDrafts(ctx, path), s.removeKeys(ctx, dir.bucket, keys), s.Unlink(ctx, path))
}

// removeKeys sends keys in batches. A batch can succeed and yet leave some, so each key that it does not
// confirm gets a request of its own, which is tried again like any other and says why it fails.
func (s *s3) removeKeys(ctx context.Context, bucket string, keys []string) error {
	for left := range slices.Chunk(keys, removalBatch) {
		if len(left) > 1 {
			if err := s.at(ctx, "remove", object{bucket: bucket, key: left[0]}, func(o object) (err error) {
				left, err = o.removeBatch(ctx, left)
				return err
			}); err != nil {
				return err
			}
		}
		for _, key := range left {
			if err := s.at(ctx, "remove", object{bucket: bucket, key: key}, func(o object) error {
				return o.api.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{})
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeBatch returns the keys of o's bucket that may still be there.
func (o object) removeBatch(ctx context.Context, keys []string) ([]string, error) {
	left := map[string]bool{}
	objects := make([]minio.ObjectInfo, len(keys))
	for i, key := range keys {
		left[key], objects[i].Key = true, key
	}
	results, err := o.api.RemoveObjectsWithIter(ctx, o.bucket, slices.Values(objects), minio.RemoveObjectsOptions{})
	if err != nil {
		return keys, err
	}
	for result := range results {
		if result.Err == nil {
			delete(left, result.ObjectName)
		} else if refusal, ok := errors.AsType[minio.ErrorResponse](result.Err); !ok || refusal.StatusCode != 0 { // not of one key
			err = result.Err
		}
	}
	return slices.Sorted(maps.Keys(left)), cmp.Or(err, ctx.Err())
}
