package hosts

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"

	"pipemr/internal/eof"
	"pipemr/internal/remote"
)

// conversation is the caller's end of a session with Serve.
type conversation struct {
	mu       sync.Mutex // one request at a time
	to       *io.PipeWriter
	requests *gob.Encoder
	replies  chan reply

	over   chan struct{}
	ending error // why it is over
}

// converse starts Serve on the host. It lasts until it is closed or ctx ends.
func (h *host) converse(ctx context.Context) *conversation {
	registerRequests()
	stdin, to := io.Pipe()
	c := &conversation{to: to, requests: gob.NewEncoder(to), replies: make(chan reply, 1), over: make(chan struct{})}
	go func() {
		err := h.client.Run(ctx, remote.Command{Line: streamjob(h.bin, ServeFlag), Stdin: stdin, Stdout: c.listen, SelfEnding: true})
		c.ending = cmp.Or(err, errors.New("streamjob has ended there"))
		_ = stdin.Close()
		close(c.over)
	}()
	return c
}

func (c *conversation) listen(from io.Reader) error {
	for replies := gob.NewDecoder(from); ; {
		var r reply
		if err := replies.Decode(&r); eof.Clean(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read a reply: %w", err)
		}
		if !r.Heartbeat {
			select {
			case c.replies <- r:
			default:
				return errors.New("a reply came unasked")
			}
		}
	}
}

// call makes one request. If ctx ends first, it is still carried out.
func (c *conversation) call(ctx context.Context, r request) (reply, error) {
	done := make(chan struct{})
	var answer reply
	var err error
	go func() {
		defer close(done)
		answer, err = c.exchange(r)
	}()
	select {
	case <-done:
		return answer, err
	case <-ctx.Done():
		return reply{}, context.Cause(ctx)
	}
}

func (c *conversation) exchange(r request) (reply, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.requests.Encode(&r); err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return reply{}, err
	}
	select {
	case answer := <-c.replies:
		if answer.Error != "" {
			return answer, errors.New(answer.Error)
		}
		return answer, nil
	case <-c.over:
		return reply{}, c.ending
	}
}

// wait returns the reason when the conversation is over.
func (c *conversation) wait() error {
	<-c.over
	return c.ending
}

func (c *conversation) close() {
	_ = c.to.Close()
	<-c.over
}
