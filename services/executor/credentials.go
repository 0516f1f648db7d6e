package executor

import (
	"encoding/json"
	"fmt"

	"github.com/wick/wick/bus"
	"github.com/wick/wick/bus/wire"
)

// configure gives a worker its first frame, with the newest credentials, and only then lets the relay reach it.
func (e *executor) configure(w *worker) error {
	e.renewing.Lock()
	defer e.renewing.Unlock()
	defer e.worker.Store(w)
	return w.configure(e.settings, bus.ForBlocks(e.conn.Credentials()))
}

// renew takes the driver's newer credentials. Tasks run on meanwhile.
func (e *executor) renew(body []byte) error {
	var renewed wire.Credentials
	if err := json.Unmarshal(body, &renewed); err != nil {
		return fmt.Errorf("the driver sent malformed credentials: %w", err)
	}
	e.renewing.Lock()
	defer e.renewing.Unlock()
	e.conn.Renew(renewed)
	body, err := json.Marshal(bus.ForBlocks(e.conn.Credentials()))
	if w := e.worker.Load(); err == nil {
		w.pipe.Send(wire.Frame{Kind: wire.FrameUpdateDelegationTokens, Generation: w.generation, Body: body})
	}
	return err
}
