// Package submit is the client side of a cluster: it finds one, hands it an application and watches
// the application run. natsctl and a client-mode driver both use it.
package submit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
	"github.com/wick/wick/internal/base/contexts"
	"github.com/wick/wick/internal/client/credsfile"
	"github.com/wick/wick/internal/client/home"
)

// URLEnv names the variable that holds the configured cluster's NATS address.
const URLEnv = "WICK_NATS_URL"

const (
	// askPatience covers the restart of a ResourceManager that stopped cleanly.
	askPatience = 5 * time.Second
	// electionPatience is for clustered NATS. An election of up to 9 s costs the ResourceManager its
	// lease, which then takes 5 s to expire.
	electionPatience = 20 * time.Second
	askPause         = 50 * time.Millisecond
)

// Connect opens a connection to the cluster at masterURL. An empty one means the configured cluster:
// WICK_NATS_URL, or else the one running in WICK_HOME, or else that of [AdoptRemote].
func Connect(ctx context.Context, masterURL string) (*bus.Conn, error) {
	const advice = "start one with `natsctl up`"
	if err := AdoptRemote(masterURL); err != nil {
		return nil, err
	}
	if masterURL == "" {
		masterURL = os.Getenv(URLEnv)
	}
	if masterURL == "" {
		dir, err := home.Locate()
		if err != nil {
			return nil, err
		}
		if masterURL, err = dir.URL(); err != nil {
			return nil, fmt.Errorf("%w; %s, or set %s", err, advice, URLEnv)
		}
	}
	creds, err := credsfile.OfClient()
	if err != nil {
		return nil, err
	}
	conn, err := bus.Connect(ctx, masterURL, "wick-client", creds)
	if errors.Is(err, bus.ErrUnauthorized) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("no cluster answers: %w; check the address, or %s", err, advice)
	}
	return conn, nil
}

// AsDriver returns a new connection on which a person's client-mode driver is its application, or nil if conn has
// the cluster's own credentials, which reach that.
func AsDriver(ctx context.Context, conn *bus.Conn, app wire.AppID) (*bus.Conn, error) {
	if conn.Person().Credential == "" {
		return nil, nil
	}
	if _, err := FirstReport(ctx, conn, app); err != nil {
		return nil, err
	}
	for {
		creds, err := Ask(ctx, conn, wire.DriverRoute, wire.AppRef{ID: app})
		if err == nil {
			return conn.ConnectAs(ctx, creds)
		}
		if !errors.Is(err, wire.CodeNotFound) || !contexts.Delay(ctx, askPause) {
			return nil, err
		}
	}
}

// WhileClusterRuns returns a context that also ends if masterURL means the cluster in WICK_HOME and
// that is stopped. Any other cluster that falls silent may yet come back.
func WhileClusterRuns(ctx context.Context, masterURL string) (_ context.Context, release func()) {
	dir, err := home.Locate()
	if err != nil || masterURL != "" || os.Getenv(URLEnv) != "" {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for contexts.Delay(ctx, repairInterval) {
			if _, err := dir.Owner(); errors.Is(err, home.ErrNoCluster) {
				cancel(fmt.Errorf("the cluster in %s was stopped", dir))
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		watching.Wait()
	}
}

// Ask calls the ResourceManager, and repeats the call for a few seconds while there is no answer.
func Ask[Req, Reply any](ctx context.Context, conn *bus.Conn, route wire.Route[Req, Reply], req Req) (Reply, error) {
	limit := askPatience
	if conn.Clustered() {
		limit = electionPatience
	}
	return askWithin(ctx, conn, route, req, askPatience, limit)
}

// askWithin bounds each try as well as the whole, since a request that went to a frozen server is never answered.
func askWithin[Req, Reply any](ctx context.Context, conn *bus.Conn, route wire.Route[Req, Reply], req Req, eachTry, limit time.Duration) (Reply, error) {
	patience, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		try, endTry := context.WithTimeout(patience, eachTry)
		reply, err := bus.Call(try, conn, route, req)
		endTry()
		if err == nil || !errors.Is(err, bus.ErrNoAnswer) && patience.Err() == nil {
			return reply, err
		}
		select {
		case <-time.After(askPause):
		case <-patience.Done():
			if ctx.Err() != nil {
				return reply, context.Cause(ctx)
			}
			return reply, fmt.Errorf("NATS is running but the ResourceManager is not (%w in %v); "+
				"start wick-rm, or a whole cluster with `natsctl up`", bus.ErrNoAnswer, limit)
		}
	}
}
