// Package seal keeps an application's credentials, which lead to its secrets, for the node that has its container.
// All nodes have one credential, so each can listen to the others' orders.
package seal

import (
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/json"
	"fmt"

	"github.com/wick/wick/bus/wire"
)

var sealing = hpke.DHKEM(ecdh.X25519())

// Credentials moves those of spec, if it has any, into its Sealed.
func Credentials(spec *wire.ContainerSpec, nodeKey []byte) error {
	creds := spec.Credentials
	if spec.Credentials = (wire.Credentials{}); creds.JWT == "" {
		return nil
	}
	key, err := sealing.NewPublicKey(nodeKey)
	if err != nil {
		return fmt.Errorf("the node's key: %w", err)
	}
	plain, _ := json.Marshal(creds) // strings and a time
	spec.Sealed, err = hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES128GCM(), []byte(spec.ID), plain)
	return err
}

// Key opens what is sealed for one run of a node's daemon.
type Key struct{ private hpke.PrivateKey }

// NewKey returns a random one.
func NewKey() Key {
	private, _ := sealing.GenerateKey() // crypto/rand does not fail
	return Key{private}
}

// Public is for [wire.NodeHeartbeat.SealKey].
func (k Key) Public() []byte { return k.private.PublicKey().Bytes() }

// Open undoes [Credentials].
func (k Key) Open(spec *wire.ContainerSpec) error {
	if spec.Sealed == nil {
		return nil
	}
	plain, err := hpke.Open(k.private, hpke.HKDFSHA256(), hpke.AES128GCM(), []byte(spec.ID), spec.Sealed)
	if spec.Sealed = nil; err != nil {
		return err
	}
	return json.Unmarshal(plain, &spec.Credentials)
}
