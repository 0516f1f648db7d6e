package storage

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// regional is a client that signs for one region and, on AWS, sends to it.
//
// minio-go can look regions up, but asks us-east-1, which a private network or another partition of AWS
// cannot reach, and needs one more permission.
type regional struct {
	*minio.Core
	region string
}

// clientFor returns the client of a bucket's region: the configured one, until the store names another.
func (s *s3) clientFor(bucket string) regional {
	if found, ok := s.elsewhere.Load(bucket); ok {
		return found.(regional)
	}
	return s.home
}

// relocate reports whether a refusal has shown the bucket to be in another region, which is then used.
func (s *s3) relocate(ctx context.Context, o object, err error) bool {
	refusal, _ := errors.AsType[minio.ErrorResponse](err)
	switch refusal.StatusCode {
	case http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusBadRequest:
	default:
		return false
	}
	region := refusal.Region
	if region == "" && s.config.isAWS() { // it always tells in the answer to this
		_, err := o.api.BucketExists(ctx, o.bucket)
		region = minio.ToErrorResponse(err).Region
	}
	if cmp.Or(region, o.api.region) == o.api.region {
		return false
	}
	client, err := s.connect(region)
	if err == nil {
		s.elsewhere.Store(o.bucket, client)
	}
	return err == nil
}

func (s *s3) connect(region string) (regional, error) {
	options := s.options
	options.Region = region
	api, err := minio.NewCore(s.config.endpoint.Host, &options)
	return regional{api, region}, err
}
