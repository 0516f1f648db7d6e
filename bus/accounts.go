package bus

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/wick/wick/bus/wire"
)

// The daemons and JetStream share one NATS account. NATS does not check where a client asks for its reply, so
// whoever may ask anything there can have a message sent to any of its subjects. Each application and each
// person therefore has an account of their own, in which a reply stays. Only what is listed here crosses over.

// Crossing is a way between a tenant's account and the cluster's.
type Crossing struct {
	// Subject is the cluster's name for it, and Local is the tenant's if that differs.
	Subject, Local string
	// Inward carries messages to the tenant. Otherwise they go to the cluster, and Many may come in reply.
	Inward, Many bool
}

const (
	// What a person sends arrives under byPrefix and the credential's id, which is how the ResourceManager
	// knows the sender. What is published under forPrefix and that id reaches the person.
	byPrefix  = wire.Root + "by."
	forPrefix = wire.Root + "for."
	// personAPI is a person's name for JetStream's API, since NATS answers the usual one by itself.
	personAPI = wire.Root + "js."
	ownAPI    = "$JS.API."
	// nodeInbox is where nodes take replies, so that they need no right to see those of others.
	nodeInbox = "_NODE"
)

// readableStreams are those of which a person may be allowed to read a part.
var readableStreams = []string{eventStream, logStream, replayStream, auditStream}

// Exports lists what the cluster's account offers.
func Exports() []Crossing {
	return []Crossing{
		{Subject: wire.Root + ">"}, {Subject: wire.Root + ">", Inward: true},
		{Subject: ownAPI + "CONSUMER.MSG.NEXT.>", Many: true}, {Subject: ownAPI + "CONSUMER.DELETE.>"},
	}
}

// AppCrossings lists an application's. Its driver is outside if it runs with the cluster's own credentials.
func AppCrossings(a wire.AppID, driverOutside bool) (all []Crossing) {
	outward := []string{"rm.*", "events", "staged.>", "replay.*", "logs.*.*", "driver.progress", answerName + ".*"}
	inward := []string{"am.wake", "executor.*.profile"}
	if driverOutside {
		outward = append(outward, "am.state", "driver.*.register", "executor.*.out")
		inward = append(inward, "driver.state", "executor.*.in")
	}
	for _, rest := range outward {
		all = append(all, Crossing{Subject: a.Subject(rest)})
	}
	for _, rest := range inward {
		all = append(all, Crossing{Subject: a.Subject(rest), Inward: true})
	}
	return all
}

// PersonCrossings lists a person's. They pull from a consumer directly, but only the ResourceManager makes one,
// and its name cannot be guessed.
func PersonCrossings(id wire.CredentialID) []Crossing {
	all := []Crossing{{Subject: forPrefix + string(id) + ".app.>", Local: wire.Root + "app.>", Inward: true}}
	for _, rest := range []string{"rm.>", "js.STREAM.>", "js.CONSUMER.CREATE.>"} {
		all = append(all, Crossing{Subject: byPrefix + string(id) + "." + rest, Local: wire.Root + rest})
	}
	for _, stream := range readableStreams {
		for _, call := range []string{"CONSUMER.MSG.NEXT." + stream + ".*", "CONSUMER.DELETE." + stream + ".*"} {
			all = append(all, Crossing{Subject: ownAPI + call, Local: personAPI + call})
		}
	}
	return all
}

// Rights lists the subjects that a role may use.
type Rights struct{ Publish, Subscribe []string }

// AppRights returns an application's: its own subjects. It has none of JetStream's API, which cannot be confined
// to a subject, so the ResourceManager reads for it.
func AppRights(a wire.AppID) Rights {
	return Rights{Publish: []string{a.Subject(">")}, Subscribe: []string{a.Subject(">")}}
}

// NodeRights returns a node's: to take orders, fetch programs and files, and store logs.
func NodeRights() Rights {
	rights := Rights{
		Publish:   []string{string(wire.NodeHeartbeatRoute), string(wire.IdentifyRoute), wire.AnyApp.LogSubject("*", "*")},
		Subscribe: []string{string(wire.OrdersTopic("*")), nodeInbox + ".>"},
	}
	for _, call := range []string{"STREAM.INFO.%s", "STREAM.MSG.GET.%s", "DIRECT.GET.%s.>", "CONSUMER.CREATE.%s.>", "CONSUMER.MSG.NEXT.%s.*", "CONSUMER.DELETE.%s.*"} {
		rights.Publish = append(rights.Publish, ownAPI+fmt.Sprintf(call, objectStream))
	}
	return rights
}

// Account returns the JWT that the servers have of an account, or nothing. c is of the system account.
func (c *Conn) Account(ctx context.Context, key string) (string, error) {
	data, err := c.askServers(ctx, "$SYS.REQ.ACCOUNT."+key+".CLAIMS.LOOKUP", nil)
	return string(data), err
}

// PutAccount gives the servers an account's JWT, and returns once one of them has it. c is of the system account.
func (c *Conn) PutAccount(ctx context.Context, key, jwt string) error {
	data, err := c.askServers(ctx, "$SYS.REQ.ACCOUNT."+key+".CLAIMS.UPDATE", []byte(jwt))
	var answer struct {
		Error *struct{ Description string }
	}
	if err == nil {
		err = json.Unmarshal(data, &answer)
	}
	if err == nil && answer.Error != nil {
		err = fmt.Errorf("NATS refused an account: %s", answer.Error.Description)
	}
	return err
}

func (c *Conn) askServers(ctx context.Context, subject string, body []byte) ([]byte, error) {
	return ask(ctx, func(try context.Context) ([]byte, error) {
		msg, err := c.nats.RequestWithContext(try, subject, body)
		if err != nil {
			return nil, err
		}
		return msg.Data, nil
	})
}
