package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"

	"pipemr/internal/hostlist"
)

const (
	defaultConnectTimeout = 20 * time.Second
	defaultSilence        = 30 * time.Second

	// By default sshd drops connections at random once ten have yet to log in.
	handshakesPerServer = 8
	dropRetries         = 8
)

// Config says how to reach hosts, beyond the user's ssh configuration.
type Config struct {
	// SSHOptions are ssh's own, such as "-F file", separated by blanks.
	SSHOptions string
	// ConnectTimeout bounds connecting and logging in; 0 means ssh's ConnectTimeout or 20 s.
	ConnectTimeout time.Duration
	// Silence is how long a host may fail to answer before it counts as lost; 0
	// means ServerAliveInterval times ServerAliveCountMax, or 30 s.
	Silence time.Duration
	// Warn, if set, is told what the user should know but stops nothing.
	Warn func(message string)
}

// Dialer holds what all connections share: keys, known hosts and jump hosts.
type Dialer struct {
	config Config
	ctx    context.Context // ends at Close
	stop   context.CancelFunc

	lookup     *lookup
	knownHosts memo[*knownhosts.HostKeyDB]
	learned    memo[ssh.PublicKey]
	identities memo[identity]
	agents     memo[[]ssh.Signer]
	handshakes memo[*semaphore.Weighted]
	jumps      memo[*Client]

	mu      sync.Mutex
	closers []io.Closer
}

// NewDialer returns a Dialer, which must be closed.
func NewDialer(config Config) *Dialer {
	ctx, stop := context.WithCancel(context.Background())
	return &Dialer{config: config, ctx: ctx, stop: stop, lookup: newLookup(strings.Fields(config.SSHOptions))}
}

// Close ends the connections to agents and jump hosts.
func (d *Dialer) Close() {
	d.stop()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, closer := range slices.Backward(d.closers) {
		_ = closer.Close()
	}
}

func (d *Dialer) closeLater(closer io.Closer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closers = append(d.closers, closer)
}

func (d *Dialer) warn(message string) {
	if d.config.Warn != nil {
		d.config.Warn(message)
	}
}

// Client returns a client for host. It connects when it is first used.
func (d *Dialer) Client(host hostlist.Host) *Client {
	return d.newClient(host, d.lookup, 0)
}

func (d *Dialer) newClient(host hostlist.Host, lookup *lookup, hops int) *Client {
	return &Client{Host: host, dialer: d, hops: hops, settings: sync.OnceValues(func() (settings, error) {
		return lookup.settings(d.ctx, host)
	})}
}

// errDropped means that the server hung up before it showed its key, as a busy one does.
var errDropped = errors.New("the server closed the connection before the login")

// connect logs in. It tries again only where a busy server dropped it: after
// failed logins, servers shut a client out.
func (c *Client) connect(ctx context.Context) (*link, error) {
	s, err := c.settings()
	if err != nil {
		return nil, err
	}
	server := s.address()
	if isLoopback(s.get("hostname")) {
		server = s.get("port")
	}
	turns, _ := c.dialer.handshakes.get(server+" "+s.get("proxyjump"), func() (*semaphore.Weighted, error) {
		return semaphore.NewWeighted(handshakesPerServer), nil
	})
	timeout := cmp.Or(c.dialer.config.ConnectTimeout, s.seconds("connecttimeout"), defaultConnectTimeout)
	for try := 0; ; try++ {
		if err := turns.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("connect to %s: timed out after %v", s.address(), timeout))
		l, err := c.logIn(limited, s)
		cancel()
		turns.Release(1)
		if !errors.Is(err, errDropped) || try == dropRetries {
			return l, err
		}
		if err := pause(ctx, try); err != nil {
			return nil, err
		}
	}
}

// pause waits a random time that grows with each try, to at most a second.
func pause(ctx context.Context, try int) error {
	limit := min(time.Second, 20*time.Millisecond<<min(try, 6))
	select {
	case <-time.After(limit/2 + rand.N(limit/2)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *Client) logIn(ctx context.Context, s settings) (*link, error) {
	check, err := c.dialer.newHostKeyCheck(s, c.pinned)
	if err != nil {
		return nil, err
	}
	conn, err := c.dialTransport(ctx, s)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	l := newLink(conn, s, cmp.Or(c.dialer.config.Silence,
		s.seconds("serveraliveinterval")*time.Duration(s.number("serveralivecountmax")), defaultSilence))
	// x/crypto has no timeout for the handshake, which may also hang on the agent.
	done := make(chan error, 1)
	go func() { done <- c.handshake(l, check) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		l.fail(err)
		return nil, err
	}
	go l.keepAlive()
	return l, nil
}

func (c *Client) handshake(l *link, check *hostKeyCheck) error {
	s := l.settings
	ring := c.dialer.keys(s)
	var verdict atomic.Pointer[error] // on the host's key
	config := &ssh.ClientConfig{
		Config:            algorithms(s),
		User:              s.get("user"),
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(ring.signers...)},
		HostKeyAlgorithms: check.algorithms(),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) (err error) {
			if verdict.Load() != nil { // the keys are being renewed
				if !sameKey(plainKey(key), l.hostKey) {
					return errors.New("host key changed")
				}
				return nil
			}
			l.hostKey = plainKey(key)
			l.trusted, err = check.verify(key)
			verdict.Store(&err)
			return err
		},
	}
	conn, channels, requests, err := ssh.NewClientConn(l.wire, s.address(), config)
	switch judged := verdict.Load(); {
	case err == nil:
		l.ssh = ssh.NewClient(conn, channels, requests)
		return l.offerAgent()
	case judged != nil && *judged != nil:
		return *judged
	case judged != nil:
		return ring.refusal(s.get("user"), err)
	case errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe):
		return errDropped
	}
	return err
}

// algorithms chooses among those that the configuration allows. Ciphers keep
// x/crypto's order, which puts AES-GCM ahead of the slower ChaCha20.
func algorithms(s settings) ssh.Config {
	safe, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	var config ssh.Config
	if exchanges := s.get("kexalgorithms"); exchanges != "" {
		config.KeyExchanges = strings.Split(exchanges, ",") // x/crypto skips those it lacks
	}
	if s.get("ciphers") != "" {
		config.Ciphers = s.allowed("ciphers", append(safe.Ciphers, weak.Ciphers...))
	}
	if s.get("macs") != "" {
		config.MACs = s.allowed("macs", append(safe.MACs, weak.MACs...))
	}
	return config
}
