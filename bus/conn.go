package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	neturl "net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel/propagation"

	"github.com/wick/wick/bus/wire"
)

const (
	// answerTimeout bounds a round trip whose context has no deadline.
	answerTimeout = 5 * time.Second
	reconnectWait = 100 * time.Millisecond
	flushTimeout  = time.Second
	// A server that leaves missedPings unanswered is left for another, 3 to 4 s after it froze. Pings
	// are counted, not timed, so a pause of this process is not held against the server.
	pingInterval = time.Second
	missedPings  = 3
	// maxOutage is how long the loss of NATS excuses a peer's silence.
	maxOutage = 15 * time.Minute
	// maxBody is the largest body that Wick sends: NATS's 1 MiB, less room for headers.
	maxBody = 1<<20 - 8<<10
)

// Conn is a connection to NATS. It is safe for concurrent use.
type Conn struct {
	nats *nats.Conn
	js   jetstream.JetStream
	// clustered says that the server is one of several.
	clustered bool
	// coreOnly says that it is alone and has no JetStream, so that there is none to wait for.
	coreOnly bool
	// guarded says that it refuses a client without credentials.
	guarded  bool
	url      string
	identity identity
	// refused says that NATS has turned away the credentials of a person, since the connection was made.
	refused     atomic.Bool
	credentials atomic.Pointer[wire.Credentials]
	// The last time that the connection broke, and that it was made again.
	broken, mended atomic.Pointer[time.Time]
	reconnects     atomic.Uint64
}

// userInfo matches the user, password or token of a NATS address.
var userInfo = regexp.MustCompile(`[^/,]*@`)

// Connect fails promptly if no server answers at url, which may be a comma list. Once connected, it
// reconnects for ever, to any server of the list or of their cluster. The name shows in the server's
// list of connections, and ctx bounds only the call.
func Connect(ctx context.Context, url, name string, creds wire.Credentials) (*Conn, error) {
	if url == "" {
		return nil, errors.New("connect to NATS: no address given; it looks like nats://127.0.0.1:4222")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	timeout := answerTimeout
	if strings.Contains(url, ",") {
		timeout = firstTry // for each server, since a frozen one accepts and then says nothing
	}
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline))
	}
	c := &Conn{url: url}
	nc, err := nats.Connect(url, append(c.identify(creds),
		nats.Name(name),
		nats.Timeout(timeout),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(reconnectWait),
		nats.ReconnectJitter(reconnectWait, reconnectWait),
		nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(missedPings),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { c.broken.Store(new(time.Now())) }),
		nats.ReconnectHandler(func(*nats.Conn) {
			c.mended.Store(new(time.Now()))
			c.reconnects.Add(1)
		}),
		nats.FlusherTimeout(answerTimeout),
		nats.NoCallbacksAfterClientClose(),
		nats.ErrorHandler(func(nc *nats.Conn, _ *nats.Subscription, err error) {
			renewed := errors.Is(err, nats.ErrAuthExpired) && time.Now().Before(c.Credentials().Expires)
			if !renewed && c.mediated() && isRefusal(err) {
				c.refused.Store(true)
				go nc.Close() // it would try for ever
			} else if !renewed {
				slog.Warn("NATS reported a problem", "error", err)
			}
		}),
	)...)
	if _, malformed := errors.AsType[*neturl.Error](err); malformed && strings.Contains(url, "@") {
		return nil, errors.New("connect to NATS: the address is not valid, and is not shown since it may hold a password; it looks like nats://127.0.0.1:4222")
	}
	if err != nil {
		return nil, fmt.Errorf("connect to NATS at %s: %w", userInfo.ReplaceAllString(url, ""), explainRefusal(creds, err))
	}
	js, err := jetstream.NewWithAPIPrefix(nc, c.api(), jetstream.WithDefaultTimeout(answerTimeout))
	if err != nil {
		nc.Close()
		return nil, err
	}
	c.nats, c.js, c.clustered = nc, js, nc.ConnectedClusterName() != ""
	c.guarded = nc.AuthRequired()
	hasJetStream, _ := nc.ConnectedServerJetStream()
	c.coreOnly = !hasJetStream && !c.clustered && nc.IsConnected()
	return c, nil
}

// api starts the subjects of JetStream's API.
func (c *Conn) api() string {
	if c.mediated() {
		return personAPI
	}
	return ownAPI
}

// Clustered reports whether the server is one of several.
func (c *Conn) Clustered() bool { return c.clustered }

// LocalAddress returns the host and port of this end of the connection.
func (c *Conn) LocalAddress() string { return c.nats.LocalAddr() }

// Blame returns how much of a peer's silence can be held against it: the part since this connection
// last came back, and none while it is broken, unless that has lasted for 15 minutes.
func (c *Conn) Blame(silence time.Duration) time.Duration {
	broken, mended := c.broken.Load(), c.mended.Load()
	switch {
	case broken == nil:
		return silence
	case mended != nil && !mended.Before(*broken):
		return min(silence, time.Since(*mended))
	case time.Since(*broken) < maxOutage:
		return 0
	}
	return silence
}

// Close waits up to a second for the server to take what was published, and disconnects.
func (c *Conn) Close() {
	if c.nats.IsConnected() {
		_ = c.nats.FlushTimeout(flushTimeout) // nothing more can be done for what is left
	}
	c.nats.Close()
}

// subscribe returns once the server has the interest. While the server is away it returns at once,
// since reconnecting restores every subscription before anything else is sent.
func (c *Conn) subscribe(subject string, handle nats.MsgHandler) (*nats.Subscription, error) {
	sub, err := c.nats.Subscribe(subject, handle)
	if err != nil {
		return nil, fmt.Errorf("subscribe to %q: %w", subject, err)
	}
	if c.nats.IsConnected() {
		// A connection that breaks meanwhile reports itself as closed.
		err := c.nats.FlushTimeout(answerTimeout)
		if err != nil && (c.nats.IsClosed() || !errors.Is(err, nats.ErrConnectionClosed)) {
			_ = sub.Unsubscribe()
			return nil, fmt.Errorf("subscribe to %q: %w", subject, err)
		}
	}
	return sub, nil
}

// traceFields returns the W3C trace context of ctx. It is empty outside a trace.
func traceFields(ctx context.Context) map[string]string {
	fields := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, fields)
	return fields
}

func traceHeader(ctx context.Context) nats.Header { return headerOf(traceFields(ctx)) }

func headerOf(fields map[string]string) nats.Header {
	header := make(nats.Header, len(fields))
	for key, value := range fields {
		header.Set(key, value)
	}
	return header
}

// withTrace continues the trace that a message's header names.
func withTrace(ctx context.Context, header nats.Header) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{
		"traceparent": header.Get("traceparent"),
		"tracestate":  header.Get("tracestate"),
	})
}
