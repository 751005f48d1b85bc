package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"pipemr/internal/hostlist"
	"pipemr/internal/pipe"
)

// maxHops ends a chain of jump hosts that leads back to itself.
const maxHops = 6

// dialTransport opens the byte stream to a host's SSH server. Closing it ends
// reads and writes at once, whatever it runs over.
func (c *Client) dialTransport(ctx context.Context, s settings) (net.Conn, error) {
	if chain := s.get("proxyjump"); chain != "" {
		return c.dialThrough(ctx, chain, s.address())
	}
	if command := s.get("proxycommand"); command != "" {
		return dialCommand(s.tokens(command))
	}
	dialer, network := net.Dialer{KeepAlive: -1}, "tcp"
	switch s.get("addressfamily") {
	case "inet":
		network = "tcp4"
	case "inet6":
		network = "tcp6"
	}
	if source := net.ParseIP(s.get("bindaddress")); source != nil {
		dialer.LocalAddr = &net.TCPAddr{IP: source}
	}
	conn, err := dialer.DialContext(ctx, network, s.address())
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		if err = failure.Err; errors.Is(err, syscall.ECONNRESET) {
			return nil, errDropped
		} else if call, ok := errors.AsType[*os.SyscallError](err); ok {
			err = call.Err
		}
		return nil, fmt.Errorf("connect to %s: %w", s.address(), err)
	}
	return conn, err
}

// dialThrough connects by way of the last host of a ProxyJump chain. All hosts
// behind it share one connection to it.
func (c *Client) dialThrough(ctx context.Context, chain, address string) (net.Conn, error) {
	if c.hops == maxHops {
		return nil, errors.New("ProxyJump leads in a circle")
	}
	jump, err := c.dialer.jumps.get(fmt.Sprint(c.hops, chain), func() (*Client, error) {
		options := configFileOption(c.dialer.lookup.options)
		comma := strings.LastIndexByte(chain, ',')
		if comma >= 0 {
			options = slices.Concat(options, []string{"-J", chain[:comma]})
		}
		host, err := hostlist.ParseHost(strings.TrimPrefix(chain[comma+1:], "ssh://"))
		jump := c.dialer.newClient(host, newLookup(options), c.hops+1)
		c.dialer.closeLater(jump)
		return jump, err
	})
	if err != nil {
		return nil, fmt.Errorf("ProxyJump: %w", err)
	}
	l, err := jump.acquire(ctx, tunnelUse)
	if err != nil {
		return nil, fmt.Errorf("jump host %s: %w", jump.Host, err)
	}
	tunnel, err := l.ssh.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("connect to %s through %s: %w", address, jump.Host, err)
	}
	// Closing a tunnel frees its reader only when the jump host answers.
	near, far := net.Pipe()
	go func() { _ = pipe.Copy(tunnel, far); _ = tunnel.Close() }()
	go func() { _ = pipe.Copy(far, tunnel); _ = far.Close() }()
	return near, nil
}

// dialCommand starts a ProxyCommand. In a session of its own it can neither
// prompt nor die of a Ctrl-C before the remote processes have been ended.
func dialCommand(command string) (net.Conn, error) {
	proxy := exec.Command("/bin/sh", "-c", "exec "+command)
	proxy.Stderr, proxy.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setsid: true}
	stdin, err := proxy.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := proxy.StdoutPipe()
	if err == nil {
		err = proxy.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("ProxyCommand: %w", err)
	}
	near, far := net.Pipe()
	go func() { _ = pipe.Copy(far, stdout); _ = far.Close() }()
	go func() {
		_ = pipe.Copy(stdin, far)
		_ = stdin.Close()
		_ = syscall.Kill(-proxy.Process.Pid, syscall.SIGHUP)
		_ = proxy.Wait()
	}()
	return near, nil
}
