package authority

import (
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/json"
	"fmt"

	"github.com/wick/wick/bus/wire"
)

// All nodes have one credential, so each can listen to the others' orders. An application's credentials, which
// lead to its secrets, are therefore sealed to a key that only the node with the container has.

var sealing = hpke.DHKEM(ecdh.X25519())

// Seal moves the Credentials of spec, if it has any, into its Sealed.
func Seal(spec *wire.ContainerSpec, nodeKey []byte) error {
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

// NodeKey opens what is sealed for one run of a node's daemon.
type NodeKey struct{ private hpke.PrivateKey }

// NewNodeKey returns a random one.
func NewNodeKey() NodeKey {
	private, _ := sealing.GenerateKey() // crypto/rand does not fail
	return NodeKey{private}
}

// Public is for [wire.NodeHeartbeat.SealKey].
func (k NodeKey) Public() []byte { return k.private.PublicKey().Bytes() }

// Open undoes [Seal].
func (k NodeKey) Open(spec *wire.ContainerSpec) error {
	if spec.Sealed == nil {
		return nil
	}
	plain, err := hpke.Open(k.private, hpke.HKDFSHA256(), hpke.AES128GCM(), []byte(spec.ID), spec.Sealed)
	if spec.Sealed = nil; err != nil {
		return err
	}
	return json.Unmarshal(plain, &spec.Credentials)
}
