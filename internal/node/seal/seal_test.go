package seal

import (
	"testing"

	"github.com/wick/wick/bus/wire"
)

func TestOnlyItsNodeOpensAContainersCredentials(t *testing.T) {
	node, other := NewKey(), NewKey()
	creds := wire.Credentials{JWT: "token", Seed: "seed"}
	spec := wire.ContainerSpec{Credentials: creds}
	if err := Credentials(&spec, node.Public()); err != nil || spec.Credentials != (wire.Credentials{}) {
		t.Error("they are still in the clear")
	}
	if overheard := spec; other.Open(&overheard) == nil {
		t.Error("another node opened them")
	}
	if err := node.Open(&spec); err != nil || spec.Credentials != creds {
		t.Error("they came back changed")
	}
}
