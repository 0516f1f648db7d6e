package bus

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"

	"github.com/wick/wick/internal/await"
)

const (
	maxQueuedEvents = 1 << 15
	// eventLinger is the rest between batches. Without it a busy job would send a message for every
	// few events, and take processor time from its tasks.
	eventLinger = 5 * time.Millisecond
	// eventPatience is how long a batch waits for NATS. Once one has been given up, the next ones
	// wait only eventImpatience, until one gets through.
	eventPatience   = 30 * time.Second
	eventImpatience = 250 * time.Millisecond
	listenerTopic   = "listeners"
)

// EventLog delivers an application's listener events, in order, to JetStream and to listeners in
// this process. The work is done on its own goroutine.
//
// Up to 32,768 events wait. When more come, Post blocks: a slow listener or server slows the
// application and loses nothing. Only if NATS stays away for 30 s are events dropped from the
// stored log, which a gap in their Seq and the error of Close then show.
type EventLog struct {
	stream  message.Publisher // nil in local mode
	subject string
	local   *gochannel.GoChannel
	ctx     context.Context // carries the trace, and ends when Close gives up
	abandon context.CancelFunc
	hurry   context.CancelFunc // ends the rests between batches
	done    chan struct{}

	mu        sync.Mutex
	changed   sync.Cond
	seq       uint64
	queue     []Event
	listeners []func(Event)
	closed    bool

	// These belong to the sending goroutine until done is closed.
	failing  bool
	storeErr error
}

// NewLocalEventLog makes a log that stores nothing, and only calls its listeners.
func NewLocalEventLog() *EventLog { return startEventLog(context.Background(), nil, "", 0) }

// OpenEventLog goes on from the Seq after: 0, or what [Conn.LastEvent] gave. Its messages carry the trace
// context of ctx.
func (c *Conn) OpenEventLog(ctx context.Context, app AppID, after uint64) (*EventLog, error) {
	if err := app.Validate(); err != nil {
		return nil, err
	}
	return startEventLog(ctx, streamPublisher{c}, app.EventsSubject(), after), nil
}

func startEventLog(ctx context.Context, stream message.Publisher, subject string, seq uint64) *EventLog {
	l := &EventLog{
		stream: stream, subject: subject, seq: seq, done: make(chan struct{}),
		// The channel keeps order only if each message waits for its acknowledgement.
		local: gochannel.NewGoChannel(gochannel.Config{BlockPublishUntilSubscriberAck: true}, nil),
	}
	l.changed.L = &l.mu
	l.ctx, l.abandon = context.WithCancel(context.WithoutCancel(ctx))
	resting, hurry := context.WithCancel(l.ctx)
	l.hurry = hurry
	batches, _ := l.local.Subscribe(context.Background(), listenerTopic) // fails only once closed
	go func() {
		defer close(l.done)
		var listening sync.WaitGroup
		listening.Go(func() { l.callListeners(batches) })
		l.send(resting)
		_ = l.local.Close()
		listening.Wait()
	}()
	return l
}

// Post queues e, and sets its Version, its Seq and, if it has none, its Time. What e points to
// must not change afterwards. An event posted after Close is dropped.
func (l *EventLog) Post(e Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) >= maxQueuedEvents && !l.closed {
		l.changed.Wait()
	}
	l.seq++
	if l.closed || l.stream == nil && len(l.listeners) == 0 {
		return
	}
	e.Version, e.Seq = Version, l.seq
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	if l.queue = append(l.queue, e); len(l.queue) == 1 {
		l.changed.Broadcast()
	}
}

// Listen calls listener with every event posted from now on, in order, on one goroutine that all
// listeners share. A panic is logged, and the listener still gets the next event.
func (l *EventLog) Listen(listener func(Event)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	after := l.seq
	l.listeners = append(l.listeners, func(e Event) {
		defer func() {
			if p := recover(); p != nil {
				slog.Error("a listener panicked", "event", e.Type, "panic", p, "stack", string(debug.Stack()))
			}
		}()
		if e.Seq > after {
			listener(e)
		}
	})
}

// Close waits until every event is stored and has been heard, or until ctx ends.
func (l *EventLog) Close(ctx context.Context) error {
	l.mu.Lock()
	l.closed = true
	l.changed.Broadcast()
	l.mu.Unlock()
	l.hurry()
	defer l.abandon()
	select {
	case <-l.done:
		return l.storeErr
	case <-ctx.Done():
		return fmt.Errorf("deliver the last listener events: %w", ctx.Err())
	}
}

func (l *EventLog) send(resting context.Context) {
	var events []Event
	for {
		l.mu.Lock()
		for len(l.queue) == 0 && !l.closed {
			l.changed.Wait()
		}
		events, l.queue = l.queue, events[:0]
		heard := len(l.listeners) > 0
		l.changed.Broadcast()
		l.mu.Unlock()
		if len(events) == 0 {
			return
		}
		for lines := range eventBatches(events) {
			id := rand.Text()
			if l.stream != nil {
				l.store(id, lines)
			}
			if heard {
				_ = l.local.Publish(listenerTopic, newMessage(l.ctx, id, lines)) // fails only once closed
			}
		}
		clear(events)
		await.Delay(resting, eventLinger)
	}
}

func (l *EventLog) store(id string, lines []byte) {
	patience := eventPatience
	if l.failing {
		patience = eventImpatience
	}
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	err := l.stream.Publish(l.subject, newMessage(ctx, id, lines))
	if err != nil && !l.failing {
		l.storeErr = fmt.Errorf("some listener events were not stored: %w", err)
		slog.Warn("dropping listener events until JetStream takes them again", "error", err)
	}
	l.failing = err != nil
}

func (l *EventLog) callListeners(batches <-chan *message.Message) {
	for batch := range batches {
		l.mu.Lock()
		listeners := slices.Clone(l.listeners)
		l.mu.Unlock()
		for _, e := range eventLines(batch.Payload) {
			for _, listener := range listeners {
				listener(e)
			}
		}
		batch.Ack()
	}
}
