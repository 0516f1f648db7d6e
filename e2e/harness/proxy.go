package harness

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// Proxy is a network link on loopback that a test can cut. It also gives a server an address that
// outlasts its restarts.
type Proxy struct {
	listener net.Listener
	relaying sync.WaitGroup

	mu       sync.Mutex
	mended   sync.Cond
	target   string
	from, to []byte
	cut      bool
	closed   bool
	conns    map[net.Conn]bool
}

// NewProxy relays connections to target until the test ends. With no target, it drops them.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	p := &Proxy{listener: must(net.Listen("tcp", "127.0.0.1:0"))(t), target: target, conns: map[net.Conn]bool{}}
	p.mended.L = &p.mu
	p.relaying.Go(func() {
		for {
			client, err := p.listener.Accept()
			if err != nil {
				return
			}
			p.relaying.Go(func() { p.relay(client) })
		}
	})
	t.Cleanup(func() {
		p.listener.Close()
		p.change(func() { p.closed = true })
		p.Drop()
		p.relaying.Wait()
	})
	return p
}

// Address is the host and port to connect to.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Point sends later connections to target.
func (p *Proxy) Point(target string) { p.change(func() { p.target = target }) }

// Cut lets nothing through and tells neither end, as when a cable is pulled.
func (p *Proxy) Cut() { p.change(func() { p.cut = true }) }

// Drop closes the connections that are open.
func (p *Proxy) Drop() {
	p.change(func() {
		for conn := range p.conns {
			conn.Close()
		}
	})
}

// Mend undoes Cut.
func (p *Proxy) Mend() { p.change(func() { p.cut = false }) }

// Translate replaces one address with another of the same length in all that passes, so that those who
// learn of a server through this link reach it through another.
func (p *Proxy) Translate(from, to string) {
	p.change(func() { p.from, p.to = []byte(from), []byte(to) })
}

func (p *Proxy) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	apply()
	p.mended.Broadcast()
}

func (p *Proxy) relay(client net.Conn) {
	defer client.Close()
	var target string
	p.change(func() { target = p.target })
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	var closed bool
	p.change(func() { closed, p.conns[client], p.conns[server] = p.closed, true, true })
	if closed {
		return
	}
	p.relaying.Go(func() { p.copy(client, server) })
	p.copy(server, client)
}

func (p *Proxy) copy(to, from net.Conn) {
	defer p.change(func() { delete(p.conns, to) })
	defer to.Close()
	for buf := make([]byte, 64<<10); ; {
		n, err := from.Read(buf)
		data := buf[:n]
		p.mu.Lock()
		for p.cut && !p.closed {
			p.mended.Wait()
		}
		if p.from != nil {
			data = bytes.ReplaceAll(data, p.from, p.to)
		}
		p.mu.Unlock()
		if _, failed := to.Write(data); err != nil || failed != nil {
			return
		}
	}
}
