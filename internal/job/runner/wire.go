package runner

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"pipemr/internal/eof"
)

// ServeFlag makes streamjob call Serve on its standard input and output.
const ServeFlag = "--serve-task"

// heartbeat is how often Serve writes at least. A write is how it learns that its
// caller has gone while the task is not reading.
const heartbeat = time.Second

// request goes from Drive to Serve: first the task, then its input, then EndOfInput.
// They are gobs, since JSON would change bytes that are not UTF-8.
type request struct {
	Version    int
	Task       *Task
	Input      []byte
	EndOfInput bool
}

// reply goes from Serve to Drive. The last one is Done.
type reply struct {
	Stdout, Stderr []byte
	Stats          Stats
	Done           bool
	Failure        *Failure
	Error          string // of any other kind
}

// ErrCut means that the connection to Serve ended before the task did.
var ErrCut = errors.New("the connection to the task ended early")

// Drive is Run in the process that calls Serve at the other end of to and from.
// It closes to, which ends the task, when ctx ends or it returns. A caller whose
// connection may freeze must also make from fail then.
func Drive(ctx context.Context, task Task, streams IO, to io.WriteCloser, from io.Reader) (Stats, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	context.AfterFunc(ctx, func() { _ = to.Close() })
	go func() {
		if err := send(gob.NewEncoder(to), task, streams.Stdin); err != nil {
			stop(err)
		}
	}()
	var stats Stats
	var buf []byte
	for replies := gob.NewDecoder(from); ; {
		r := reply{Stdout: buf[:0]}
		err := replies.Decode(&r)
		if buf = r.Stdout; ctx.Err() != nil {
			return stats, context.Cause(ctx)
		} else if err != nil {
			return stats, fmt.Errorf("%w: %w", ErrCut, err)
		}
		if len(r.Stdout) > 0 && streams.Stdout != nil {
			if _, err := streams.Stdout.Write(r.Stdout); err != nil {
				return stats, err
			}
		}
		if len(r.Stderr) > 0 && streams.Stderr != nil {
			_, _ = streams.Stderr.Write(r.Stderr) // a lost log must not fail the work
		}
		if r.Stats != nil {
			if stats = r.Stats; streams.Progress != nil {
				streams.Progress(stats)
			}
		}
		switch {
		case r.Failure != nil:
			return stats, r.Failure
		case r.Error != "":
			return stats, errors.New(r.Error)
		case r.Done:
			return stats, nil
		}
	}
}

// send returns only the errors of input. Those of the connection show in the replies.
func send(requests *gob.Encoder, task Task, input io.Reader) error {
	connected := requests.Encode(request{Version: Version, Task: &task, EndOfInput: input == nil}) == nil
	if input == nil {
		return nil
	}
	for buf := make([]byte, 256<<10); connected; {
		n, err := input.Read(buf)
		if err != nil && !eof.Clean(err) {
			return err
		}
		connected = requests.Encode(request{Input: buf[:n], EndOfInput: err != nil}) == nil && err == nil
	}
	return nil
}

// writerFunc makes a function an io.Writer.
type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

// Serve runs the one task that Drive sends. It ends the task's processes as soon
// as from ends or to fails. The task's own failure is a reply, not an error.
func Serve(ctx context.Context, from io.Reader, to io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var mu sync.Mutex
	replies := gob.NewEncoder(to)
	answer := func(r reply) error {
		mu.Lock()
		defer mu.Unlock()
		err := replies.Encode(r)
		if err != nil {
			stop(err)
		}
		return err
	}
	requests := gob.NewDecoder(from)
	var first request
	if err := requests.Decode(&first); err != nil {
		return fmt.Errorf("read the task: %w", err)
	} else if first.Version != Version || first.Task == nil {
		return answer(reply{Done: true, Error: fmt.Sprintf("the task has version %d, but this streamjob runs version %d", first.Version, Version)})
	}

	streams := IO{
		Stdout:   writerFunc(func(p []byte) error { return answer(reply{Stdout: p}) }),
		Stderr:   writerFunc(func(p []byte) error { return answer(reply{Stderr: p}) }),
		Progress: func(stats Stats) { _ = answer(reply{Stats: stats}) },
	}
	input, feed := io.Pipe()
	defer input.Close()
	if !first.EndOfInput {
		streams.Stdin = input
	}
	go func() { stop(receive(requests, feed)) }()
	go func() {
		for time.Sleep(heartbeat); ctx.Err() == nil; time.Sleep(heartbeat) {
			_ = answer(reply{})
		}
	}()

	stats, err := Run(ctx, *first.Task, streams)
	last := reply{Done: true, Stats: stats}
	if !errors.As(err, &last.Failure) && err != nil {
		last.Error = err.Error()
	}
	return answer(last)
}

// receive passes input on until the connection ends.
func receive(requests *gob.Decoder, feed *io.PipeWriter) error {
	for buf := []byte(nil); ; {
		r := request{Input: buf[:0]}
		if err := requests.Decode(&r); err != nil {
			_ = feed.CloseWithError(ErrCut)
			return ErrCut
		}
		if buf = r.Input; len(buf) > 0 {
			_, _ = feed.Write(buf) // it fails only once the task is over
		}
		if r.EndOfInput {
			_ = feed.Close()
		}
	}
}
