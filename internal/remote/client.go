package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"golang.org/x/crypto/ssh"

	"pipemr/internal/hostlist"
)

// A connection is shared out in parts. sshd allows ten sessions on one, but frees
// them late, so that more than five in quick succession are sometimes refused.
const (
	tunnelUse = 0
	sharedUse = 1
	soleUse   = 5
)

// Client runs commands on one host, any number at once, over as many connections
// as that takes. It is safe for concurrent use.
type Client struct {
	Host hostlist.Host

	dialer   *Dialer
	hops     int // how many hosts lie beyond this one, if it is a jump host
	settings func() (settings, error)
	pinned   ssh.PublicKey // if set, the only host key that will do

	mu     sync.Mutex
	pool   []*pooled
	closed bool
}

// pooled is a connection that is open, or being opened.
type pooled struct {
	*link
	err    error
	ready  chan struct{} // closed when link or err is set
	cancel context.CancelFunc
	free   int // parts
}

func (p *pooled) isDead() bool {
	select {
	case <-p.ready:
		return p.err != nil || p.life.Err() != nil
	default:
		return false
	}
}

// Close ends the host's connections, and so the calls that use them.
func (c *Client) Close() error {
	c.mu.Lock()
	pool := c.pool
	c.pool, c.closed = nil, true
	c.mu.Unlock()
	for _, p := range pool {
		p.cancel()
		if <-p.ready; p.err == nil {
			p.fail(net.ErrClosed)
		}
	}
	return nil
}

// acquire returns a connection with parts to spare. The caller releases them.
func (c *Client) acquire(ctx context.Context, parts int) (*pooled, error) {
	c.mu.Lock()
	if c.closed {
		c.mu.Unlock()
		return nil, net.ErrClosed
	}
	// A jump host that has refused us is not asked again for each host behind it.
	c.pool = slices.DeleteFunc(c.pool, func(p *pooled) bool { return p.isDead() && (c.hops == 0 || p.err == nil) })
	i := slices.IndexFunc(c.pool, func(p *pooled) bool { return p.free >= parts })
	if i < 0 {
		i, c.pool = len(c.pool), append(c.pool, c.startConnecting())
	}
	p := c.pool[i]
	p.free -= parts
	c.mu.Unlock()
	select {
	case <-p.ready:
		return p, p.err
	case <-ctx.Done():
		c.release(p, parts)
		return nil, context.Cause(ctx)
	}
}

func (c *Client) startConnecting() *pooled {
	ctx, cancel := context.WithCancel(c.dialer.ctx)
	p := &pooled{ready: make(chan struct{}), cancel: cancel, free: soleUse}
	go func() {
		defer close(p.ready)
		defer cancel()
		p.link, p.err = c.connect(ctx)
	}()
	return p
}

func (c *Client) release(p *pooled, parts int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.free += parts
}

// openSession returns a session and the connection that it took parts of.
func (c *Client) openSession(ctx context.Context, parts int) (*pooled, *ssh.Session, error) {
	const tries = 12
	for try := 0; ; try++ {
		p, err := c.acquire(ctx, parts)
		if err != nil {
			return nil, nil, err
		}
		session, err := p.newSession(ctx)
		if err == nil {
			return p, session, nil
		}
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused {
			c.release(p, parts)
			return nil, nil, err
		} else if try == tries {
			return nil, nil, fmt.Errorf("open a session: %w", err)
		}
		// The server allows fewer sessions than most. The parts stay taken, so that
		// this connection carries less from now on and another is opened.
	}
}

func (l *link) newSession(ctx context.Context) (*ssh.Session, error) {
	type opened struct {
		session *ssh.Session
		err     error
	}
	result := make(chan opened)
	go func() {
		session, err := l.ssh.NewSession()
		select {
		case result <- opened{session, err}:
		case <-ctx.Done():
			if err == nil {
				_ = session.Close()
			}
		}
	}()
	select {
	case r := <-result:
		if _, refused := errors.AsType[*ssh.OpenChannelError](r.err); r.err != nil && !refused {
			l.fail(r.err)
			return nil, l.cause()
		}
		return r.session, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Connect makes sure that a connection is open. Its error is a *LinkError.
func (c *Client) Connect(ctx context.Context) error {
	_, err := c.Introduce(ctx)
	return err
}
