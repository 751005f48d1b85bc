package task

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

var errBroken = errors.New("broken")

func TestRetriesMoveToOtherHostsAndThenStopTheQueue(t *testing.T) {
	q := NewQueue(Host{"a", 1}, Host{"b", 1}, Host{"c", 1})
	var hosts []int
	q.Add(Task{Name: "t", Attempts: 3, Run: func(_ context.Context, a Attempt) error {
		hosts = append(hosts, a.Host)
		return errBroken
	}})
	err := q.Run(t.Context())
	slices.Sort(hosts)
	if !errors.Is(err, errBroken) || err.Error() != "t failed 3 times: broken" || !slices.Equal(hosts, []int{0, 1, 2}) {
		t.Errorf("ran on %v: %v", hosts, err)
	}
}

func TestPermanentFailureCancelsTheRest(t *testing.T) {
	q := NewQueue(Host{"a", 2})
	attempts := 0
	q.Add(Task{Name: "slow", Run: func(ctx context.Context, _ Attempt) error { <-ctx.Done(); return ctx.Err() }},
		Task{Name: "bad", Attempts: 4, Run: func(context.Context, Attempt) error { attempts++; return Permanent(errBroken) }})
	if err := q.Run(t.Context()); !errors.Is(err, errBroken) || attempts != 1 {
		t.Errorf("%d attempts: %v", attempts, err)
	}
}

func TestTaskOfALostHostIsGivenUp(t *testing.T) {
	q := NewQueue(Host{"a", 1}, Host{"b", 1})
	var got *Error
	q.Add(Task{Hosts: []int{1}, GiveUp: func(err *Error) { got = err }, Run: func(ctx context.Context, a Attempt) error {
		q.Lose(a.Host, errBroken)
		return Uncounted(context.Cause(ctx))
	}})
	if err := q.Run(t.Context()); err != nil || !errors.Is(got, ErrNoHost) || !errors.Is(got, errBroken) {
		t.Errorf("queue: %v; task: %v", err, got)
	}
}

func TestALowerStageAddedLateGoesFirst(t *testing.T) {
	q := NewQueue(Host{"a", 1})
	var order string
	note := func(name string, stage int) Task {
		return Task{Stage: stage, Run: func(context.Context, Attempt) error { order += name; return nil }}
	}
	q.Add(Task{Stage: 1, Run: func(context.Context, Attempt) error { q.Add(note("c", 0)); return nil }}, note("d", 1), note("a", 0), note("b", 0))
	if err := q.Run(t.Context()); err != nil || order != "abcd" {
		t.Errorf("order %s: %v", order, err)
	}
}

func TestEveryTaskSucceedsOnceWithinTheSlots(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	q := NewQueue(Host{"a", 2}, Host{"b", 2}, Host{"c", 2}, Host{"d", 2})
	var busy [4]atomic.Int32
	successes := make([]int, 2000)
	release := q.Hold()
	var feeder sync.WaitGroup
	feeder.Go(func() {
		defer release()
		for i := range successes {
			failures := random.IntN(3)
			q.Add(Task{Attempts: 3, Run: func(ctx context.Context, a Attempt) error {
				defer busy[a.Host].Add(-1)
				if busy[a.Host].Add(1) > 2 {
					t.Error("more attempts than slots")
				}
				if i%500 == 499 && a.Host != 0 {
					q.Lose(a.Host, errBroken)
				}
				if ctx.Err() != nil {
					return Uncounted(ctx.Err())
				} else if failures--; failures >= 0 {
					return errBroken
				}
				successes[i]++
				return nil
			}})
		}
	})
	err := q.Run(t.Context())
	feeder.Wait()
	if err != nil || slices.Min(successes) != 1 || slices.Max(successes) != 1 {
		t.Errorf("tasks succeeded %d to %d times: %v", slices.Min(successes), slices.Max(successes), err)
	}
}
