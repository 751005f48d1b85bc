package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"pipemr/internal/format"
	"pipemr/internal/pipe"
	"pipemr/internal/shell"
	"pipemr/internal/stats"
)

// Descriptors is how many files one running program keeps open in this process.
const Descriptors = 6

// stderrGrace is how long a finished program's helpers may keep its stderr open.
const stderrGrace = time.Second

// Program is a user's command and the rules that it runs by. Any number of calls
// may run at once.
type Program struct {
	Command        Command
	In, Out        format.Spec // what it reads and writes, for Transform
	MaxRecord      int         // of its output; 0 is record.DefaultMax
	OK             ExitCodes
	Timeout        time.Duration // for a whole call; 0 is none
	IdleTimeout    time.Duration // without input taken, output or a reporter line; 0 is none
	ReporterPrefix string        // "" is DefaultReporterPrefix
}

// Call is what differs between the runs of a Program.
type Call struct {
	Env   []string         // NAME=VALUE, added to our environment
	Stats *stats.Collector // for counters, status and the last stderr lines; if nil, reporter lines go to stderr
}

// ExitCodes is the statuses that count as success, beside 0. As text it is a
// comma list, or "any", which also takes in death by a signal.
type ExitCodes struct {
	Any   bool
	Codes []int
}

// UnmarshalText reads the list.
func (c *ExitCodes) UnmarshalText(text []byte) error {
	if *c = (ExitCodes{Any: string(text) == "any"}); c.Any {
		return nil
	}
	for word := range strings.SplitSeq(string(text), ",") {
		code, err := strconv.ParseUint(word, 10, 8)
		if err != nil {
			return fmt.Errorf("invalid status %q: write a list such as 0,1, or any", word)
		}
		c.Codes = append(c.Codes, int(code))
	}
	return nil
}

// excuse returns nil if err is an end that counts as success.
func (c ExitCodes) excuse(err error) error {
	if exit, ok := errors.AsType[*ExitError](err); ok && (c.Any || slices.Contains(c.Codes, exit.Code)) {
		return nil
	}
	return err
}

// ErrStoppedReading is the error of a write to a program that wants no more input.
var ErrStoppedReading = errors.New("the command has stopped reading")

// Stdin is a running program's standard input.
type Stdin struct {
	end  *pipe.End
	ours atomic.Bool // the program may be waiting for us
}

func (s *Stdin) Write(p []byte) (n int, err error) {
	s.ours.Store(false)
	n, err = s.end.Write(p)
	return n, s.wrote(err)
}

// WriteFrom is Write for bytes that file also holds at offset, which saves a copy.
func (s *Stdin) WriteFrom(p []byte, file *os.File, offset int64) error {
	s.ours.Store(false)
	return s.wrote(s.end.WriteFrom(p, file, offset))
}

func (s *Stdin) wrote(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return ErrStoppedReading
	}
	s.ours.Store(true)
	return err
}

// stdout is a running program's standard output.
type stdout struct {
	end   *pipe.End
	ours  atomic.Bool
	atEnd func() error // the program's result
}

// Read reports the end only once the program has succeeded, so that the torn last
// record of a failed one is never taken for whole.
func (s *stdout) Read(p []byte) (int, error) {
	s.ours.Store(false)
	n, err := s.end.Read(p)
	if err != nil {
		return n, cmp.Or(s.atEnd(), err)
	}
	s.ours.Store(true)
	return n, nil
}

// Run runs the program once. It calls feed and drain in goroutines of their own;
// drain must read to the end, and feed may return ErrStoppedReading, which is no
// failure. If feed fails, the program is killed before it sees the end of its input.
//
// When Run returns, drain has returned and the program's process group is gone.
// So has feed, unless Run failed: it may be stuck on its own input.
func (p *Program) Run(ctx context.Context, call Call, feed func(*Stdin) error, drain func(io.Reader) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ours, theirs, err := openPipes()
	if err != nil {
		return fmt.Errorf("start %s: %w", shell.Quote(p.Command.Args[0]), err)
	}
	process, err := p.Command.Start(Setup{Env: call.Env, Files: theirs})
	if err != nil {
		closeAll(append(ours, theirs...))
		return err
	}
	defer process.Close()
	closeAll(theirs[1:])
	// We keep the program's end of its stdin while it lives, to see what it has read.
	unread := theirs[0]

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	exited := make(chan struct{})
	in := &Stdin{end: pipe.NewEnd(ours[0])}
	out := &stdout{end: pipe.NewEnd(ours[1]), atEnd: func() error { <-exited; return context.Cause(ctx) }}
	in.ours.Store(true)
	// A process that has left the group may hold the pipes open for ever.
	defer context.AfterFunc(ctx, func() { process.Kill(); in.end.Abandon(); out.end.Abandon() })()

	var reports atomic.Int64
	log := stderrLog{prefix: []byte(cmp.Or(p.ReporterPrefix, DefaultReporterPrefix)), stats: call.Stats, alive: func() { reports.Add(1) }}
	logged := spawn(func() { log.drain(ours[2]) })
	go func() {
		if err := p.OK.excuse(process.Wait()); err != nil {
			fail(err)
		}
		_ = unread.Close()
		close(exited)
	}()
	fed := spawn(func() {
		if err := feed(in); err != nil && !errors.Is(err, ErrStoppedReading) {
			fail(err)
			process.Kill()
		}
		in.ours.Store(false)
		_ = in.end.Close()
	})
	stopWatching := p.watch(fail, func() activity {
		return activity{in.end.Total(), out.end.Total(), reports.Load(), pipe.Unread(unread)}
	}, func() bool { return out.ours.Load() || in.ours.Load() && pipe.Unread(unread) == 0 })

	if err := drain(out); err != nil {
		fail(err)
	}
	<-exited
	stopWatching()
	_ = out.end.Close()
	in.end.Abandon()
	finishLog(process, ours[2], logged)
	select {
	case <-fed:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// finishLog waits for the end of stderr, which processes that the program left
// behind may hold open.
func finishLog(process *Process, stderr *os.File, logged <-chan struct{}) {
	defer stderr.Close()
	select {
	case <-logged:
		return
	case <-time.After(stderrGrace):
	}
	process.Kill()
	for pipe.Unread(stderr) > 0 { // our own stderr is slow
		select {
		case <-logged:
		case <-time.After(10 * time.Millisecond):
		}
	}
	_ = stderr.SetReadDeadline(time.Now())
	<-logged
}

// openPipes returns the two ends of a program's stdin, stdout and stderr.
func openPipes() (ours, theirs []*os.File, err error) {
	for fd, open := range []func() (r, w *os.File, err error){pipe.New, pipe.New, os.Pipe} {
		near, far, err := open()
		if err != nil {
			closeAll(append(ours, theirs...))
			return nil, nil, err
		}
		if fd == 0 {
			near, far = far, near
		}
		ours, theirs = append(ours, near), append(theirs, far)
	}
	return ours, theirs, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// spawn runs work in a goroutine, and closes the channel when that is done.
func spawn(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}
