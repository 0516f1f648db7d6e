// Package bus holds Wick's subjects, its message types and the transport that carries them. It is
// the only package that imports nats.go and Watermill.
//
// Wick promises the wire format alone: subjects and messages are versioned and change only by
// addition, because last year's program talks to today's daemons. The Go API of this package may
// change in any release.
//
// Core NATS delivers at most once, so the control protocols exchange state rather than commands:
// each message says all that its receiver must know, and the next one repairs a loss. Driver and
// executor, which exchange too much for that, talk over a [Link].
package bus

// Version is the wire format's version. It is the "v1" of every subject, and the "version" field of
// everything that JetStream keeps.
const Version = 1
