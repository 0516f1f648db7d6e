package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	awsEndpoint = "https://s3.amazonaws.com"
	// defaultRegion is what stores other than AWS expect unless they are told otherwise.
	defaultRegion = "us-east-1"

	// These bound how long a store that is down can hold up a job. Tasks are tried again too.
	s3Tries     = 4
	dialTimeout = 3 * time.Second
	// silenceTimeout bounds the wait for an answer, and for each further piece of one.
	silenceTimeout = 30 * time.Second

	howToPass = "on a cluster, pass each with natsctl submit --env NAME"
)

// s3Config is what the standard AWS variables say. No file or metadata service is consulted.
type s3Config struct {
	endpoint, region     string
	keyID, secret, token string
}

// current keeps one client, and so its connections, for as long as the variables stay the same.
var current struct {
	sync.Mutex
	store *s3
}

func s3FromEnvironment() (*s3, error) {
	config := s3Config{
		endpoint: cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), awsEndpoint),
		region:   cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		keyID:    os.Getenv("AWS_ACCESS_KEY_ID"),
		secret:   os.Getenv("AWS_SECRET_ACCESS_KEY"),
		token:    os.Getenv("AWS_SESSION_TOKEN"),
	}
	current.Lock()
	defer current.Unlock()
	if current.store == nil || current.store.config != config {
		api, err := config.client()
		if err != nil {
			return nil, err
		}
		current.store = &s3{api: api, config: config}
	}
	return current.store, nil
}

func (c s3Config) client() (*minio.Core, error) {
	if c.keyID == "" || c.secret == "" {
		return nil, errors.New("there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, " +
			"and AWS_ENDPOINT_URL unless the store is AWS's; " + howToPass)
	}
	// The error leaves the value out, since it may hold a password.
	badEndpoint := errors.New("the S3 endpoint is not a plain URL; set AWS_ENDPOINT_URL (or AWS_ENDPOINT_URL_S3, " +
		"which overrules it) to a scheme, a host and perhaps a port, such as http://127.0.0.1:8333")
	endpoint, err := url.Parse(c.endpoint)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" ||
		!strings.EqualFold(strings.TrimSuffix(c.endpoint, "/"), endpoint.Scheme+"://"+endpoint.Host) {
		return nil, badEndpoint
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	transport.ResponseHeaderTimeout = silenceTimeout
	region := c.region
	if region == "" && !strings.HasSuffix(endpoint.Hostname(), ".amazonaws.com") { // minio-go finds AWS's by itself
		region = defaultRegion
	}
	api, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(c.keyID, c.secret, c.token),
		Secure: secure, Region: region, Transport: transport, MaxRetries: s3Tries,
	})
	if err != nil {
		return nil, badEndpoint
	}
	return api, nil
}

// statusOf returns the HTTP status with which the store refused, or 0 if err is no refusal.
func statusOf(err error) int {
	refusal, _ := errors.AsType[minio.ErrorResponse](err)
	return refusal.StatusCode
}

// explain says what to do about an error of minio-go's.
func (c s3Config) explain(err error, bucket string) error {
	if failed, ok := errors.AsType[*url.Error](err); ok && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("no answer from %s: %w; check the network and AWS_ENDPOINT_URL; %s", c.endpoint, failed.Err, howToPass)
	}
	refusal, ok := errors.AsType[minio.ErrorResponse](err)
	if !ok {
		return err
	}
	var advice string
	switch refusal.Code {
	case minio.NoSuchKey:
		return fs.ErrNotExist
	case minio.NoSuchBucket:
		return fmt.Errorf("%s has no bucket %q; create it, or check its name and AWS_ENDPOINT_URL", c.endpoint, bucket)
	case minio.PreconditionFailed:
		return errors.New("it was replaced while it was being read; run the job again once nothing is rewriting it")
	case "InvalidAccessKeyId", "SignatureDoesNotMatch":
		advice = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	case "ExpiredToken", "InvalidToken":
		advice = "renew AWS_SESSION_TOKEN and the keys that go with it"
	case minio.AuthorizationHeaderMalformed, minio.InvalidRegion, "PermanentRedirect":
		advice = "set AWS_REGION to " + cmp.Or(refusal.Region, "the bucket's region")
	default:
		advice = "check that AWS_ENDPOINT_URL names an S3 store, and that it is well"
		if refusal.StatusCode == http.StatusForbidden {
			advice = "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, and what they may do in the bucket"
		}
	}
	// The store's words may quote the request.
	words := refusal.Code + ": " + refusal.Error()
	for _, secret := range []string{c.secret, c.token} {
		if secret != "" {
			words = strings.ReplaceAll(words, secret, "(hidden)")
		}
	}
	return fmt.Errorf("%s refused (%.300s); %s", c.endpoint, words, advice)
}
