package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"pipemr/internal/eof"
	"pipemr/internal/pipe"
)

// MaxLine is the longest command that Linux lets sshd pass to a shell.
const MaxLine = 128<<10 - 1

// Command is something for a host's login shell to run.
type Command struct {
	Line  string
	Stdin io.Reader // nil is empty; the command need not read it all
	// Stdout is dropped if nil. If Stderr is nil, its end goes into the ExitError.
	Stdout, Stderr Consumer
	// Terminal lets the configuration force a terminal on the command (ssh -tt).
	Terminal bool
	// SelfEnding says that the command ends once its streams are closed, so it can
	// share a connection. Any other is ended by killing all that its connection runs.
	SelfEnding bool

	heartbeat bool // after Stdin, send line ends for as long as the link lives
}

// Run runs a command to its end. If ctx ends first it ends the remote processes,
// and returns the cause. The Consumers have returned when it does. A failure of
// the command is an *ExitError, and one of the connection a *LinkError.
func (c *Client) Run(ctx context.Context, command Command) error {
	if len(command.Line) > MaxLine {
		return fmt.Errorf("the command has %d bytes, and a host takes %d", len(command.Line), MaxLine)
	}
	parts := soleUse
	if command.SelfEnding {
		parts = sharedUse
	}
	p, session, err := c.openSession(ctx, parts)
	if err != nil {
		return cmp.Or(context.Cause(ctx), error(&LinkError{Cause: err}))
	}
	defer c.release(p, parts)

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	done := make(chan struct{})
	var result error
	go func() {
		defer close(done)
		result = p.exchange(ctx, abort, session, command)
	}()
	select {
	case <-done:
	case <-ctx.Done():
		p.endSession(session, command.SelfEnding, done)
		<-done
	}
	return cmp.Or(context.Cause(ctx), result)
}

// exchange starts the command and serves its streams until it is over.
func (l *link) exchange(ctx context.Context, abort context.CancelCauseFunc, session *ssh.Session, command Command) error {
	defer session.Close()
	// These fail only on a session that has started.
	stdin, _ := session.StdinPipe()
	stdout, _ := session.StdoutPipe()
	stderr, _ := session.StderrPipe()
	l.prepare(session, command)
	if err := session.Start(command.Line); err != nil {
		return &LinkError{Cause: cmp.Or(l.ping(), errors.New("the server refused the command")), Sent: true}
	}
	go func() {
		if err := l.feed(ctx, stdin, command); err != nil {
			abort(err) // and no end of input, which would pass a part off as the whole
		}
	}()

	var lastWords tail
	consumers := [2]Consumer{command.Stdout, command.Stderr}
	if command.Stderr == nil {
		consumers[1] = Into(&lastWords)
	}
	// The streams share one window, so both must be read to their ends.
	var readers sync.WaitGroup
	var failures [2]error
	for i, stream := range []io.Reader{stdout, stderr} {
		readers.Go(func() {
			watched := &eofWatcher{Reader: stream}
			if consume := consumers[i]; consume != nil {
				// A complaint at the end of a stream may be the echo of a better one.
				if failures[i] = consume(watched); failures[i] != nil && !watched.ended {
					abort(failures[i])
				}
			}
			_, _ = io.Copy(io.Discard, stream)
		})
	}
	readers.Wait()
	err := session.Wait()
	// The status may overtake the output, so it counts only if the link outlived both.
	if lost := l.ping(); lost != nil {
		return &LinkError{Cause: lost, Sent: true}
	}
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return &ExitError{Status: exit.ExitStatus(), Signal: exit.Signal(), Stderr: lastWords.String()}
	} else if err != nil {
		return &LinkError{Cause: errors.New("the command ended without a status"), Sent: true}
	}
	return cmp.Or(failures[0], failures[1])
}

// prepare asks for what the configuration adds to a session. Like ssh, it does
// without whatever the server refuses.
func (l *link) prepare(session *ssh.Session, command Command) {
	setenv := func(variable string) {
		name, value, _ := strings.Cut(variable, "=")
		_, _ = session.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, value}))
	}
	for _, pattern := range l.settings["sendenv"] {
		for _, variable := range os.Environ() {
			name, _, _ := strings.Cut(variable, "=")
			if matched, _ := path.Match(pattern, name); matched {
				setenv(variable)
			}
		}
	}
	for _, variable := range l.settings["setenv"] {
		setenv(variable)
	}
	if l.hasAgent {
		_ = agent.RequestAgentForwarding(session)
	}
	if command.Terminal && l.settings.get("requesttty") == "force" {
		_ = session.RequestPty("dumb", 0, 0, nil)
	}
}

// feed sends the command's input. It fails only if that cannot be read: a
// command is free to stop listening.
func (l *link) feed(ctx context.Context, stdin io.WriteCloser, command Command) error {
	if command.Stdin != nil {
		source := &eofWatcher{Reader: command.Stdin}
		if _ = pipe.Copy(stdin, source); source.failure != nil {
			return source.failure
		}
	}
	for command.heartbeat {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(heartbeatInterval):
			_, _ = io.WriteString(stdin, "\n")
		}
	}
	_ = stdin.Close()
	return nil
}

// eofWatcher notes how a stream ended.
type eofWatcher struct {
	io.Reader
	ended   bool
	failure error
}

func (w *eofWatcher) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if w.ended = err != nil; w.ended && !eof.Clean(err) {
		w.failure = err
	}
	return n, err
}

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	const keep = 1000
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-keep):]
	return len(p), nil
}

func (t *tail) String() string {
	return strings.ReplaceAll(strings.TrimSpace(string(t.text)), "\n", "; ")
}
