package remote

import (
	"context"
	"maps"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"pipemr/internal/hostlist"
)

// Introduction tells one host how to reach another. It holds nothing secret.
type Introduction struct {
	HostName, Port, User string
	HostKey              []byte // in the protocol's form
}

// Introduce returns the address at which we reached the host, and the key it showed.
func (c *Client) Introduce(ctx context.Context) (Introduction, error) {
	p, err := c.acquire(ctx, tunnelUse)
	if err != nil {
		return Introduction{}, &LinkError{Cause: err}
	}
	return Introduction{p.settings.get("hostname"), p.settings.get("port"), p.settings.get("user"), p.hostKey.Marshal()}, nil
}

// Peer is Client for a host that another machine has introduced. It must show the
// same key here, so it need not be in known_hosts. The introduction's address
// serves unless our own configuration gives the name one.
func (d *Dialer) Peer(host hostlist.Host, introduction Introduction) *Client {
	c := d.Client(host)
	own := c.settings
	c.settings = sync.OnceValues(func() (s settings, err error) {
		if c.pinned, err = ssh.ParsePublicKey(introduction.HostKey); err != nil {
			return nil, err
		}
		if s, err = own(); err != nil || !strings.EqualFold(s.get("hostname"), host.Name) {
			return s, err
		}
		s = maps.Clone(s)
		s["hostname"], s["port"], s["user"] = []string{introduction.HostName}, []string{introduction.Port}, []string{introduction.User}
		return s, nil
	})
	return c
}
