// Package fanout does one thing on every host, or each of many things on any
// host, and presents what they print. A line is never torn or mixed with another,
// and every failure is reported as it happens and again in the result.
package fanout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"pipemr/internal/hostlist"
	"pipemr/internal/remote"
)

// Group is a set of hosts and the way to work on them.
type Group struct {
	Hosts   []hostlist.Host
	Dialer  *remote.Dialer
	Fanout  int           // how many hosts work at once
	Pause   time.Duration // after starting on each host
	Timeout time.Duration // of one command; 0 is none
	Output  Output
	Warn    func(message string)
}

// Turn is one host's part in a run.
type Turn struct {
	Client         *remote.Client
	Variables      []string  // NAME=VALUE, for commands that are told where they run
	Stdin          io.Reader // nil unless there is input to broadcast
	Stdout, Stderr remote.Consumer
}

// Failure lists the hosts or tasks that failed.
type Failure struct {
	Noun  string
	Names []string
	Total int
}

func (f *Failure) Error() string {
	return fmt.Sprintf("%d of %d %s failed: %s", len(f.Names), f.Total, f.Noun, strings.Join(f.Names, ", "))
}

// ExitStatus is 1, whatever the commands' own statuses were.
func (f *Failure) ExitStatus() int { return 1 }

// localError is trouble on this machine, which ends the whole run.
type localError struct{ error }

func (e localError) Unwrap() error { return e.error }

func isLocal(err error) bool {
	_, local := errors.AsType[localError](err)
	return local || errors.Is(err, syscall.EPIPE)
}

// All gives each host a turn. If stdin is not nil, every turn can read all of it.
func (g Group) All(ctx context.Context, stdin io.Reader, work func(context.Context, Turn) error) error {
	inputs, err := broadcast(stdin, len(g.Hosts), g.Fanout >= len(g.Hosts))
	if err != nil {
		return err
	}
	failed := make([]bool, len(g.Hosts))
	workers, running := errgroup.WithContext(ctx)
	workers.SetLimit(g.Fanout)
	for i := 0; i < len(g.Hosts) && running.Err() == nil; i++ {
		workers.Go(func() error {
			err := g.takeTurn(running, i, inputs[i], work)
			if isLocal(err) {
				return err
			} else if failed[i] = err != nil; failed[i] && running.Err() == nil {
				g.Warn(fmt.Sprintf("%s: %v", g.Hosts[i], err))
			}
			return nil
		})
		if g.Pause > 0 && i+1 < len(g.Hosts) {
			select {
			case <-time.After(g.Pause):
			case <-running.Done():
			}
		}
	}
	if err := errors.Join(workers.Wait(), ctx.Err()); err != nil {
		return err
	}
	if err := g.Output.Flush(); err != nil {
		return err
	}
	failure := &Failure{Noun: "hosts", Total: len(g.Hosts)}
	for i, host := range g.Hosts {
		if failed[i] {
			failure.Names = append(failure.Names, host.Label)
		}
	}
	if failure.Names != nil {
		return failure
	}
	return nil
}

func (g Group) takeTurn(ctx context.Context, index int, stdin io.ReadCloser, work func(context.Context, Turn) error) error {
	client := g.Dialer.Client(g.Hosts[index])
	defer client.Close()
	if stdin != nil {
		defer stdin.Close()
	}
	sink := g.Output.Open(index, client.Host.Label)
	err := g.timed(ctx, client, func(ctx context.Context) error {
		return work(ctx, Turn{client, g.variables(index), stdin, sink.Stdout, sink.Stderr})
	})
	if closeErr := sink.Close(err); closeErr != nil {
		return localError{closeErr}
	}
	return err
}

// timed runs work under the timeout, which starts once the host is reached.
func (g Group) timed(ctx context.Context, client *remote.Client, work func(context.Context) error) error {
	if g.Timeout > 0 {
		if err := client.Connect(ctx); err != nil {
			return err
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, g.Timeout, fmt.Errorf("timed out after %v", g.Timeout))
		defer cancel()
	}
	return work(ctx)
}

func (g Group) variables(index int) []string {
	return []string{"SLAVES_HOST=" + g.Hosts[index].Label, "SLAVES_INDEX=" + strconv.Itoa(index), "SLAVES_COUNT=" + strconv.Itoa(len(g.Hosts))}
}

// Stream is a writer that goroutines share. Its errors end the run.
type Stream struct {
	mu sync.Mutex
	w  io.Writer
}

// NewStream wraps w.
func NewStream(w io.Writer) *Stream { return &Stream{w: w} }

func (s *Stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.w.Write(p)
	if err != nil {
		err = localError{err}
	}
	return n, err
}
