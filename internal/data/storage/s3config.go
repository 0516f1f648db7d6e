package storage

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const (
	awsEndpoint = "https://s3.amazonaws.com"
	// defaultRegion is where a bucket is sought first if no region is set.
	defaultRegion = "us-east-1"

	// These bound how long a store that is down can hold up a job. Tasks are tried again too.
	s3Tries     = 4
	dialTimeout = 3 * time.Second

	howToPass = "on a cluster, pass each with natsctl submit --env NAME"
)

// route is where tests stand between a transport and the network.
var route = func(t *http.Transport) http.RoundTripper { return t }

// s3Config is where the store is, and how it is known.
type s3Config struct {
	endpoint *url.URL
	region   string
	// roots is nil for the system's.
	roots *x509.CertPool
}

func (c s3Config) isAWS() bool { return s3utils.IsAmazonEndpoint(*c.endpoint) }

// current keeps one client, and so its connections and credentials, while the variables stay the same.
var current struct {
	sync.Mutex
	variables []string
	store     *s3
}

func s3FromEnvironment() (*s3, error) {
	variables := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !strings.HasPrefix(entry, "AWS_") && !strings.HasPrefix(entry, "HOME=")
	})
	current.Lock()
	defer current.Unlock()
	if current.store != nil && slices.Equal(current.variables, variables) {
		return current.store, nil
	}
	config, err := loadS3Config()
	if err != nil {
		return nil, err
	}
	store, err := newS3(config)
	if err != nil {
		return nil, err
	}
	current.variables, current.store = variables, store
	return store, nil
}

// errEndpoint leaves the value out, since it may hold a password.
var errEndpoint = errors.New("the S3 endpoint is not a plain URL; set AWS_ENDPOINT_URL (or AWS_ENDPOINT_URL_S3, " +
	"which overrules it, or the profile's endpoint_url) to a scheme, a host and perhaps a port, such as http://127.0.0.1:8333")

func loadS3Config() (c s3Config, err error) {
	_, chosen, err := loadProfiles()
	if err != nil {
		return c, err
	}
	endpoint := strings.TrimSuffix(cmp.Or(chosen.endpoint("s3"), awsEndpoint), "/")
	if c.endpoint, err = url.Parse(endpoint); err != nil || c.endpoint.Scheme != "http" && c.endpoint.Scheme != "https" ||
		!strings.EqualFold(endpoint, c.endpoint.Scheme+"://"+c.endpoint.Host) {
		return c, errEndpoint
	}
	c.region = cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), chosen["region"])
	c.roots, err = chosen.roots()
	return c, err
}

func newS3(c s3Config) (*s3, error) {
	secure := c.endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	if secure && c.roots != nil {
		transport.TLSClientConfig.RootCAs = c.roots
	}
	s := &s3{config: c, keys: &keyring{config: c}}
	s.options = minio.Options{
		Creds: credentials.New(s.keys), Secure: secure, MaxRetries: s3Tries, Transport: heldTransport{checkedTransport{route(transport)}},
	}
	if s.home, err = s.connect(cmp.Or(c.region, s3utils.GetRegionFromURL(*c.endpoint), defaultRegion)); err != nil {
		return nil, errEndpoint
	}
	return s, nil
}

// statusOf returns the HTTP status with which the store refused, or 0 if err is no refusal.
func statusOf(err error) int {
	refusal, _ := errors.AsType[minio.ErrorResponse](err)
	return refusal.StatusCode
}

// explain says what to do about an error of minio-go's.
func (s *s3) explain(err error, bucket string) error {
	c := s.config
	if errors.Is(err, ErrEvicted) {
		return ErrEvicted
	}
	if unknown, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%s is not trusted: %w; set AWS_CA_BUNDLE to a file with its authority's certificate; %s", c.endpoint, unknown, howToPass)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok && !errors.Is(err, context.Canceled) {
		// The cause is not wrapped, or a dropped connection might pass for the end of a file.
		return outage{fmt.Errorf("no answer from %s: %s; check the network and AWS_ENDPOINT_URL; %s", c.endpoint, failed.Err.Error(), howToPass)}
	}
	refusal, ok := errors.AsType[minio.ErrorResponse](err)
	if !ok {
		return err
	}
	keys, source := s.keys.inUse()
	var advice string
	switch refusal.Code {
	case minio.NoSuchKey:
		return fs.ErrNotExist
	case minio.NoSuchBucket:
		return fmt.Errorf("%s has no bucket %q; create it, or check its name and AWS_ENDPOINT_URL", c.endpoint, bucket)
	case minio.PreconditionFailed:
		return ErrReplaced
	case "InvalidAccessKeyId", "SignatureDoesNotMatch":
		advice = "check the credentials from " + source
	case "ExpiredToken", "InvalidToken":
		advice = "renew the credentials from " + source
	case minio.BadDigest, "XAmzContentSHA256Mismatch":
		advice = "the upload was damaged on its way; check the network, and the disk of TMPDIR"
	case minio.AuthorizationHeaderMalformed, minio.InvalidRegion, "PermanentRedirect":
		advice = "set AWS_REGION to " + cmp.Or(refusal.Region, "the bucket's region")
	default:
		advice = "check that AWS_ENDPOINT_URL names an S3 store, and that it is well"
		if refusal.StatusCode == http.StatusForbidden {
			advice = "check the credentials from " + source + ", and what they may do in the bucket"
		} else if isThrottled(refusal) {
			advice = "it is throttling requests, or is down; run fewer tasks at once, or try later"
		}
	}
	// The store's words may quote the request.
	words := refusal.Code + ": " + refusal.Error()
	for _, secret := range []string{keys.SecretAccessKey, keys.SessionToken} {
		if secret != "" {
			words = strings.ReplaceAll(words, secret, "(hidden)")
		}
	}
	err = fmt.Errorf("%s refused (%.300s); %s", c.endpoint, words, advice)
	switch {
	case refusal.StatusCode == http.StatusForbidden:
		return forbidden{err}
	case refusal.StatusCode >= http.StatusInternalServerError && !isThrottled(refusal): // that has been waited for
		return outage{err}
	}
	return err
}

// forbidden is a refusal that matches [fs.ErrPermission].
type forbidden struct{ error }

func (forbidden) Is(target error) bool { return target == fs.ErrPermission }
