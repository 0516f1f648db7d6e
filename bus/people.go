package bus

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/wick/wick/bus/wire"
)

// maxPersonalRequests bounds those that one subscription works on at once. More wait.
const maxPersonalRequests = 32

// mediated reports whether the connection is a person's, for whom the ResourceManager uses JetStream.
func (c *Conn) mediated() bool { return c.identity.person.Credential != "" }

// errRefused is why nothing works once NATS has turned a person's connection away.
func (c *Conn) errRefused() error {
	return wire.Errorf(wire.CodeUnauthorized, "the credential of %s was revoked, or has expired", c.Person().Name)
}

// callManager repeats a call that is safe to repeat, for as long as a failover may take.
func callManager[Req, Reply any](ctx context.Context, c *Conn, r wire.Route[Req, Reply], req Req) (Reply, error) {
	return ask(ctx, func(try context.Context) (Reply, error) { return Call(try, c, r, req) })
}

// ServePeople is [Serve] for the requests that people send on a route, which it answers side by side. NATS itself
// has put the id of the sender's credential on each.
func ServePeople[Req, Reply any](c *Conn, r wire.Route[Req, Reply], handle func(context.Context, wire.CredentialID, Req) (Reply, error)) (*Subscription, error) {
	return c.listenToPeople(string(r), func(ctx context.Context, from wire.CredentialID, msg *nats.Msg) {
		respond(ctx, c, msg, func(ctx context.Context, req Req) (Reply, error) { return handle(ctx, from, req) })
	})
}

// listenToPeople gives handle each message under the subject that its sender used.
func (c *Conn) listenToPeople(subject string, handle func(context.Context, wire.CredentialID, *nats.Msg)) (*Subscription, error) {
	busy := make(chan struct{}, maxPersonalRequests)
	return c.listen(byPrefix+"*."+strings.TrimPrefix(subject, wire.Root), func(ctx context.Context, msg *nats.Msg) {
		from, rest, _ := strings.Cut(strings.TrimPrefix(msg.Subject, byPrefix), ".")
		msg.Subject = wire.Root + rest
		busy <- struct{}{}
		go func() {
			defer func() { <-busy }()
			handle(ctx, wire.CredentialID(from), msg)
		}()
	})
}

// PublishFor is [Publish] of one of an application's topics to the holder of a credential.
func PublishFor[M any](ctx context.Context, c *Conn, to wire.CredentialID, t wire.Topic[M], m M) error {
	return Publish(ctx, c, wire.Topic[M](forPrefix+string(to)+"."+strings.TrimPrefix(string(t), wire.Root)), m)
}
