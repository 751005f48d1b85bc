package child

import (
	"fmt"
	"time"

	"pipemr/internal/shell"
)

// TimeoutError is the end of a program that was killed for taking too long.
type TimeoutError struct {
	Name  string
	Limit time.Duration
	Idle  bool
}

func (e *TimeoutError) Error() string {
	if e.Idle {
		return fmt.Sprintf("%s timed out: it read, wrote and reported nothing for %v; raise --idle-timeout, or print reporter:status: lines on stderr",
			shell.Quote(e.Name), e.Limit)
	}
	return fmt.Sprintf("%s timed out after %v; raise --timeout", shell.Quote(e.Name), e.Limit)
}

// ExitStatus is the status that a filter ends with.
func (*TimeoutError) ExitStatus() int { return 1 }

// activity changes whenever a program shows a sign of life.
type activity struct {
	fed, printed, reports int64
	unread                int
}

// watch calls fail if the program passes a time limit. While heldUp, it may be
// waiting for our own input or output, and that time is not counted against it.
func (p *Program) watch(fail func(error), observe func() activity, heldUp func() bool) (stop func()) {
	if p.Timeout <= 0 && p.IdleTimeout <= 0 {
		return func() {}
	}
	step := time.Second
	for _, limit := range []time.Duration{p.Timeout, p.IdleTimeout} {
		if limit > 0 {
			step = min(step, max(limit/20, time.Millisecond))
		}
	}
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(step)
		defer ticker.Stop()
		var last activity
		var used, idle time.Duration
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if now := observe(); now != last {
				last, idle = now, -step
			}
			if heldUp() {
				continue
			}
			if used += step; p.Timeout > 0 && used > p.Timeout {
				fail(&TimeoutError{Name: p.Command.Args[0], Limit: p.Timeout})
			}
			if idle += step; p.IdleTimeout > 0 && idle >= p.IdleTimeout {
				fail(&TimeoutError{Name: p.Command.Args[0], Limit: p.IdleTimeout, Idle: true})
			}
		}
	}()
	return func() { close(done) }
}
