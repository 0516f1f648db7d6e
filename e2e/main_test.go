// Package e2e tests Wick as its users meet it: real binaries, real daemons and a real NATS server.
package e2e

import (
	"testing"

	"github.com/wick/wick/e2e/harness"
)

// probe is a driver that acts out its arguments.
const probe = "./testdata/probe"

func TestMain(m *testing.M) { harness.Main(m) }
