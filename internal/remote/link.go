package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// link is one SSH connection. When it fails its wire is closed, which is the only
// thing that frees x/crypto's calls from a host that has frozen.
type link struct {
	ssh      *ssh.Client
	wire     *wire
	settings settings
	silence  time.Duration
	hostKey  ssh.PublicKey
	trusted  bool // the host key passed the check, rather than being waived
	hasAgent bool // sessions ask for agent forwarding

	life context.Context // ends, with the cause, when the link does
	end  context.CancelCauseFunc
}

func newLink(conn net.Conn, s settings, silence time.Duration) *link {
	l := &link{wire: &wire{Conn: conn, buffer: bufio.NewReaderSize(ackAtOnce(conn), 128<<10)}, settings: s, silence: silence}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

func (l *link) fail(cause error) {
	l.end(cause)
	_ = l.wire.Close()
}

// cause explains an error that came of the link's end.
func (l *link) cause() error {
	<-l.life.Done()
	return context.Cause(l.life)
}

// ping waits for the server to answer. Even a refusal shows that it is alive.
func (l *link) ping() error {
	if _, _, err := l.ssh.SendRequest("keepalive@openssh.com", true, nil); err != nil {
		_ = l.wire.Close()
		return l.cause()
	}
	return nil
}

// keepAlive ends the link when nothing has come over it for too long. It counts
// ticks rather than reading a clock, so that a pause of ours is not the host's.
func (l *link) keepAlive() {
	go func() {
		err := l.ssh.Wait()
		if errors.Is(err, io.EOF) {
			err = errors.New("closed by the host")
		}
		l.fail(err)
	}()
	const ticks = 6
	for quiet := 0; quiet < ticks; {
		select {
		case <-l.life.Done():
			return
		case <-time.After(l.silence / ticks):
		}
		if l.wire.heard.Swap(false) {
			quiet = 0
		} else if quiet++; quiet == 1 {
			go l.ping() //nolint:errcheck // the answer is heard on the wire
		}
	}
	l.fail(fmt.Errorf("no answer for %v", l.silence))
}

// offerAgent lets the host use our agent, if the configuration says ForwardAgent.
func (l *link) offerAgent() error {
	s, socket := l.settings, agentSocket(l.settings)
	if s.get("forwardagent") == "" || s.isOff("forwardagent") || !l.trusted {
		return nil
	} else if !s.isOn("forwardagent") {
		socket = agentSocket(settings{"identityagent": s["forwardagent"]})
	}
	if l.hasAgent = isFile(socket); !l.hasAgent {
		return nil
	}
	return agent.ForwardToRemote(l.ssh, socket)
}

// wire reads a connection in large pieces, and notes that bytes have come.
type wire struct {
	net.Conn
	buffer *bufio.Reader
	heard  atomic.Bool
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.buffer.Read(p)
	w.heard.Store(true)
	return n, err
}
