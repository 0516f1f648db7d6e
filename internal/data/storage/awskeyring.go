package storage

import (
	"errors"
	"sync"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// rereadInterval is the life of keys that state none, since their file may be rewritten.
	rereadInterval = 5 * time.Minute
	// fetchTimeout bounds one fetch of credentials.
	fetchTimeout = time.Minute
)

// fetchPause is the least time from one fetch to the next, while the keys in hand have not expired.
var fetchPause = 5 * time.Second

// keyring keeps the credentials for S3, and fetches new ones when four fifths of their life have passed.
// minio-go calls it from one goroutine at a time.
type keyring struct {
	config s3Config

	mu             sync.Mutex
	keys           credentials.Value
	source         string
	asked, renewAt time.Time
}

func (k *keyring) Retrieve() (credentials.Value, error) { return k.RetrieveWithCredContext(nil) }

func (k *keyring) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	keys, source, err := findKeys(k.config)

	k.mu.Lock()
	defer k.mu.Unlock()
	k.asked = time.Now()
	switch {
	case err == nil:
		keys.SignerType = credentials.SignatureV4
		k.keys, k.source, k.renewAt = keys, source, k.asked.Add(rereadInterval)
		if !keys.Expiration.IsZero() {
			k.renewAt = k.asked.Add(keys.Expiration.Sub(k.asked) * 4 / 5)
		}
	case k.keys.AccessKeyID != "" && k.keys.Expiration.IsZero():
		k.renewAt = k.asked.Add(fetchPause)
	case k.asked.Before(k.keys.Expiration):
		k.renewAt = k.asked.Add(min(fetchPause, k.keys.Expiration.Sub(k.asked)))
	default:
		return credentials.Value{}, errors.New(err.Error()) // not wrapped, or it would pass for the store's
	}
	return k.keys, nil
}

func (k *keyring) IsExpired() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return !time.Now().Round(0).Before(k.renewAt)
}

// doubt says that the store has refused a request, and reports whether the next may have other keys.
func (k *keyring) doubt() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.asked) >= fetchPause {
		k.renewAt = time.Time{}
	}
	return k.source != fromVariables
}

func (k *keyring) inUse() (keys credentials.Value, source string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.keys, k.source
}
