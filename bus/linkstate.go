package bus

import (
	"bytes"
	"io"
	"time"
)

const (
	// linkWindow bounds, in each direction, the bytes that are written and not yet read. Both ends
	// assume it before they have heard from each other, so it is part of the wire format.
	linkWindow    = 2 << 20
	maxPacketData = 256 << 10
	// ackDelay is how long an acknowledgement waits for data to ride on.
	ackDelay = 20 * time.Millisecond
	// firstProbeDelay is how long a sender waits for progress. It doubles up to the keep-alive.
	firstProbeDelay = 100 * time.Millisecond
)

// linkState is one end of a [Link]'s protocol, with no I/O, lock or clock. The caller feeds it
// writes, reads, packets and the time, sends what it leaves in outbox, and calls tick at deadline.
//
// Each direction is a stream of numbered bytes, and every packet says where the sender stands in
// both. NATS loses messages but seldom reorders them, so the receiver keeps only what comes in
// order, and asks for the rest again when it sees a gap. A sender never resends on a timer, which
// would flood a peer that is merely slow. It sends an empty probe, which shows the peer any gap.
type linkState struct {
	instance           uint64
	keepAlive, timeout time.Duration
	window             uint64
	outbox             []packet

	written    uint64
	acked      uint64   // <= written
	peerLimit  uint64   // >= written
	unacked    []packet // covers acked to written, in order
	probeAt    time.Time
	probeDelay time.Duration
	lastSent   time.Time

	received    uint64
	consumed    uint64   // <= received
	unread      [][]byte // covers consumed to received
	toldLimit   uint64
	ackAt       time.Time
	gapReported bool // since received last moved
	lastHeard   time.Time
	peerClosed  bool
	peerEnd     uint64 // the length of a closed peer's stream

	err error // set once this end has stopped
}

func newLinkState(now time.Time, cfg LinkConfig, window uint64) *linkState {
	s := &linkState{
		instance: cfg.Instance, keepAlive: cfg.KeepAlive, timeout: cfg.Timeout,
		window: window, peerLimit: window, probeDelay: firstProbeDelay, lastHeard: now,
	}
	s.signal(now, flagProbe) // a peer that wrote before this end listened learns of it at once
	return s
}

func (s *linkState) send(now time.Time, p packet) {
	p.instance, p.ack, p.limit = s.instance, s.received, s.consumed+s.window
	s.outbox = append(s.outbox, p)
	s.lastSent, s.toldLimit, s.ackAt = now, p.limit, time.Time{}
}

// signal sends a packet with no data.
func (s *linkState) signal(now time.Time, flags packetFlags) {
	if s.writeErr() == nil {
		s.send(now, packet{flags: flags, offset: s.written})
	}
}

// writeErr says why nothing more can be sent, if so.
func (s *linkState) writeErr() error {
	if s.err == nil && s.peerClosed {
		return io.ErrClosedPipe
	}
	return s.err
}

// write sends a copy of as much of data as one packet and the peer have room for.
func (s *linkState) write(now time.Time, data []byte) (int, error) {
	if err := s.writeErr(); err != nil {
		return 0, err
	}
	n := min(uint64(len(data)), maxPacketData, s.peerLimit-s.written)
	if n == 0 {
		return 0, nil
	}
	p := packet{offset: s.written, data: bytes.Clone(data[:n])}
	s.written += n
	s.unacked = append(s.unacked, p)
	s.send(now, p)
	if s.probeAt.IsZero() {
		s.restartProbes(now)
	}
	return int(n), nil
}

// restartProbes plans a probe if this end waits for an acknowledgement or for room.
func (s *linkState) restartProbes(now time.Time) {
	s.probeAt, s.probeDelay = time.Time{}, firstProbeDelay
	if s.acked < s.written || s.written == s.peerLimit {
		s.probeAt = now.Add(s.probeDelay)
	}
}

// read returns 0 and no error if the caller must wait. Bytes come before any error.
func (s *linkState) read(now time.Time, buf []byte) (int, error) {
	n := 0
	for n < len(buf) && len(s.unread) > 0 {
		copied := copy(buf[n:], s.unread[0])
		n += copied
		if s.unread[0] = s.unread[0][copied:]; len(s.unread[0]) == 0 {
			s.unread[0] = nil
			s.unread = s.unread[1:]
		}
	}
	s.consumed += uint64(n)
	switch {
	case n > 0:
		if s.consumed+s.window-s.toldLimit >= s.window/4 {
			s.signal(now, 0)
		}
		return n, nil
	case s.peerClosed && s.consumed == s.peerEnd:
		return 0, io.EOF
	}
	return 0, s.err
}

// receive applies a packet, and keeps its data. One that cannot be the peer's is ignored.
func (s *linkState) receive(now time.Time, p packet) {
	ownLimit := s.consumed + s.window
	if s.err != nil || p.instance != s.instance || p.ack > s.written ||
		p.offset > ownLimit || uint64(len(p.data)) > ownLimit-p.offset {
		return
	}
	s.lastHeard = now
	if p.flags&flagClose != 0 {
		s.peerClosed, s.peerEnd = true, p.offset
	}
	if p.offset == s.received && len(p.data) > 0 {
		s.unread = append(s.unread, p.data)
		s.received += uint64(len(p.data))
		s.gapReported = false
		if s.ackAt.IsZero() {
			s.ackAt = now.Add(ackDelay)
		}
	}
	s.advance(now, p.ack, min(p.limit, p.ack+s.window))
	if p.flags&flagGap != 0 && p.ack == s.acked && !s.peerClosed {
		for _, lost := range s.unacked {
			s.send(now, lost)
		}
	}
	// A gap is reported once, not for each packet behind it, and again when the peer asks.
	probed := p.flags&flagProbe != 0
	if p.offset > s.received && (probed || !s.gapReported) {
		s.gapReported = true
		s.signal(now, flagGap)
	} else if probed {
		s.signal(now, 0)
	}
}

func (s *linkState) advance(now time.Time, ack, limit uint64) {
	if ack <= s.acked && limit <= s.peerLimit {
		return
	}
	s.acked, s.peerLimit = max(s.acked, ack), max(s.peerLimit, limit)
	for len(s.unacked) > 0 && s.unacked[0].offset+uint64(len(s.unacked[0].data)) <= s.acked {
		s.unacked[0] = packet{}
		s.unacked = s.unacked[1:]
	}
	s.restartProbes(now)
}

// deadline says when tick next has work.
func (s *linkState) deadline() time.Time {
	next := s.lastHeard.Add(s.timeout)
	if s.peerClosed {
		return next
	}
	for _, at := range [...]time.Time{s.lastSent.Add(s.keepAlive), s.probeAt, s.ackAt} {
		if !at.IsZero() && at.Before(next) {
			next = at
		}
	}
	return next
}

func (s *linkState) tick(now time.Time) {
	due := func(at time.Time) bool { return !at.IsZero() && !now.Before(at) }
	switch {
	case due(s.lastHeard.Add(s.timeout)):
		s.stop(now, ErrPeerSilent, 0)
	case due(s.probeAt):
		s.probeDelay = min(2*s.probeDelay, s.keepAlive)
		s.probeAt = now.Add(s.probeDelay)
		s.signal(now, flagProbe)
	case due(s.ackAt), due(s.lastSent.Add(s.keepAlive)):
		s.signal(now, 0)
	}
}

// stop ends this end for good, with a last packet if there are flags to send.
func (s *linkState) stop(now time.Time, cause error, flags packetFlags) {
	if s.err != nil {
		return
	}
	if flags != 0 {
		s.signal(now, flags)
	}
	s.err, s.unacked = cause, nil
}
