package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"pipemr/internal/job/runner"
	"pipemr/internal/task"
)

// patience is how long Slurm may fail to answer, or refuse all work, before a job gives up.
const patience = 30 * time.Minute

// ticket follows an order from its arrival to its end.
type ticket struct {
	order
	streams runner.IO
	arrived time.Time
	done    chan error // gets one value, after which last does not change

	element string         // Slurm's ID, once it is submitted
	heard   map[string]int // how many letters have been read, by place
	last    letter
	silent  time.Time // since when Slurm has had it as over, with no result
}

// dispatcher gathers orders into arrays, and follows them. One goroutine does it
// all, so Slurm gets one request at a time however many tasks there are.
type dispatcher struct {
	client   client
	shared   sharedFolder
	warn     func(format string, args ...any)
	watchdog *watchdog
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu       sync.Mutex
	arrivals []*ticket

	// The rest belongs to the loop.
	began     time.Time
	waiting   []*ticket          // to be submitted
	submitted map[string]*ticket // by the name of the order
	arrays    map[string]bool    // Slurm's IDs of those that it has taken
	tries     int                // at submitting an array; each has its own orders

	maxSize, size int       // of an array: by the cluster's settings, and for now
	refusals      int       // in a row
	refusedSince  time.Time // with nothing of ours in the queue
	nextSubmit    time.Time

	nextSurvey time.Time
	answered   time.Time // when squeue or a worker last did
}

func startDispatcher(ctx context.Context, c client, shared sharedFolder, warn func(string, ...any)) (d *dispatcher, err error) {
	d = &dispatcher{client: c, shared: shared, warn: warn, began: time.Now(), submitted: map[string]*ticket{}, arrays: map[string]bool{}}
	if d.watchdog, err = c.startWatchdog(); err != nil {
		return nil, err
	}
	ctx, d.stop = context.WithCancel(ctx)
	d.running.Go(func() { d.loop(ctx) })
	d.running.Go(func() {
		for shared.renewLease(); sleep(ctx, leaseRenewal); {
			shared.renewLease()
		}
	})
	return d, nil
}

// run has a node carry out an order, and returns the last that was heard of it.
func (d *dispatcher) run(ctx context.Context, o order, streams runner.IO) (letter, error) {
	// The job must hear no more of an attempt once it is over.
	var over bool
	var mu sync.Mutex
	t := &ticket{order: o, arrived: time.Now(), done: make(chan error, 1), heard: map[string]int{}}
	t.streams = runner.IO{Stderr: streams.Stderr, Progress: func(stats runner.Stats) {
		mu.Lock()
		defer mu.Unlock()
		if !over && streams.Progress != nil {
			streams.Progress(stats)
		}
	}}
	d.mu.Lock()
	d.arrivals = append(d.arrivals, t)
	d.mu.Unlock()
	select {
	case err := <-t.done:
		return t.last, err
	case <-ctx.Done():
		mu.Lock()
		defer mu.Unlock()
		over = true
		return letter{}, context.Cause(ctx)
	}
}

// pace is a pause that grows with the job's age: a short job is answered quickly,
// and a long one costs the cluster little.
func (d *dispatcher) pace(least, most time.Duration) time.Duration {
	const slowestAfter = 2 * time.Minute
	return least + time.Duration(float64(most-least)*min(1, float64(time.Since(d.began))/float64(slowestAfter)))
}

func (d *dispatcher) loop(ctx context.Context) {
	d.maxSize = maxArraySize(ctx)
	d.size, d.answered = d.maxSize, time.Now()
	for sleep(ctx, d.pace(50*time.Millisecond, 2*time.Second)) {
		d.shared.collect(d.read)
		if d.gather() && time.Now().After(d.nextSubmit) {
			d.submitWaiting(ctx)
		}
		if len(d.submitted) == 0 {
			d.answered, d.nextSurvey = time.Now(), time.Now().Add(2*time.Second)
		} else if time.Now().After(d.nextSurvey) {
			d.survey(ctx)
			d.nextSurvey = time.Now().Add(d.pace(2*time.Second, 30*time.Second))
		}
	}
}

// gather takes in new orders, and reports whether to submit rather than wait for more.
func (d *dispatcher) gather() bool {
	const lull, longest = 50 * time.Millisecond, 5 * time.Second
	d.mu.Lock()
	d.waiting, d.arrivals = append(d.waiting, d.arrivals...), nil
	d.mu.Unlock()
	n := len(d.waiting)
	return n > 0 && (time.Since(d.waiting[n-1].arrived) > lull || time.Since(d.waiting[0].arrived) > longest)
}

// read reports whether it is done with a letter.
func (d *dispatcher) read(l letter) bool {
	t := d.submitted[l.Order]
	if t == nil || l.Number < t.heard[l.Place] {
		return true
	} else if l.Number > t.heard[l.Place] { // a listing may miss a name that comes while it is made
		return false
	}
	t.heard[l.Place]++
	if t.last, d.answered = l, time.Now(); len(l.Stderr) > 0 && t.streams.Stderr != nil {
		_, _ = t.streams.Stderr.Write(l.Stderr) // a lost log must not fail the work
	}
	if t.last.Stderr = nil; l.Done {
		d.finish(l.Order, l.err())
	} else {
		t.streams.Progress(l.Stats)
	}
	return true
}

func (d *dispatcher) finish(name string, err error) {
	d.withdraw(name)
	d.submitted[name].done <- err
	delete(d.submitted, name)
}

// withdraw leaves nothing to do for an element that starts after all.
func (d *dispatcher) withdraw(name string) {
	_ = os.Remove(d.shared.path(ordersFolder, name)) // or else its letters are dropped
}

// submitWaiting makes arrays of all that waits, until Slurm refuses one.
func (d *dispatcher) submitWaiting(ctx context.Context) {
	for len(d.waiting) > 0 {
		batch := d.waiting[:min(len(d.waiting), d.size)]
		if err := d.submit(ctx, batch); err != nil {
			d.backOff(ctx, len(batch), err)
			return
		}
		d.waiting, d.refusals = slices.Delete(d.waiting, 0, len(batch)), 0
	}
	d.size, d.nextSubmit = min(2*d.size, d.maxSize), time.Now().Add(d.pace(0, 10*time.Second))
}

func (d *dispatcher) submit(ctx context.Context, batch []*ticket) (err error) {
	d.tries++
	defer func() {
		for i := 0; err != nil && i < len(batch); i++ {
			d.withdraw(orderName(d.tries, i))
		}
	}()
	for i, t := range batch {
		if err := writeGob(d.shared.path(ordersFolder, orderName(d.tries, i)), t.order); err != nil {
			return task.Permanent(d.shared.explain(err))
		}
	}
	id, err := d.client.submit(ctx, len(batch), d.shared.path(scriptFile), string(d.shared), fmt.Sprint(d.tries))
	if err != nil {
		if id = d.unclaimedArray(ctx); id == "" {
			return refusal{err}
		}
	}
	d.arrays[id] = true
	for i, t := range batch {
		t.element, d.submitted[orderName(d.tries, i)] = elementID(id, i), t
	}
	return nil
}

// unclaimedArray finds an array that Slurm took although sbatch failed, as it does
// when the controller is slow to answer.
func (d *dispatcher) unclaimedArray(ctx context.Context) (id string) {
	elements, _ := d.client.list(ctx) // if there is one that we miss, it finds no orders
	for _, e := range elements {
		if newer := len(e.array) > len(id) || len(e.array) == len(id) && e.array > id; newer && !d.arrays[e.array] {
			id = e.array
		}
	}
	return id
}

// refusal is an error of sbatch.
type refusal struct{ error }

// backOff decides what follows a failed submission. Sites limit how many jobs a user
// may queue, so the next array is smaller, and waits as long as others of ours are
// there. But if Slurm has taken none yet, the fault is likely in the user's options.
func (d *dispatcher) backOff(ctx context.Context, size int, err error) {
	const firstTries = 3
	if d.refusals++; d.refusals == 1 || len(d.submitted) > 0 {
		d.refusedSince = time.Now()
	}
	_, refused := errors.AsType[refusal](err)
	if !refused || len(d.arrays) == 0 && d.refusals >= firstTries || time.Since(d.refusedSince) > patience {
		for _, t := range d.waiting {
			t.done <- task.Permanent(err)
		}
		d.waiting = nil
		return
	}
	if len(d.arrays) > 0 && ctx.Err() == nil {
		d.warn("%v; trying again", err)
	}
	d.size, d.nextSubmit = (size+1)/2, time.Now().Add(min(250*time.Millisecond<<min(d.refusals, 8), time.Minute))
}

// close leaves nothing of the job in Slurm. It waits a little for elements to end,
// so that they do not write in the shared folder while it is removed.
func (d *dispatcher) close() {
	const limit, pause = 15 * time.Second, 250 * time.Millisecond
	d.stop()
	d.running.Wait()
	if d.tries == 0 {
		d.watchdog.dismiss()
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	// Workers that have posted their results get a moment to exit, so that Slurm
	// does not record them as cancelled.
	cancelled, err := false, error(nil)
	for round := 0; ; round++ {
		if !cancelled && (len(d.submitted)+len(d.waiting) > 0 || round > 1) {
			err = d.client.cancel(ctx)
			cancelled = err == nil
		}
		if d.allEnded(ctx) {
			d.watchdog.dismiss()
			return
		} else if !sleep(ctx, pause<<min(round, 3)) {
			break
		}
	}
	if d.watchdog.unleash(); !cancelled {
		d.warn("cannot cancel the job's tasks: %v; if they stay in the queue, run scancel --name=%s", err, d.client.name)
	}
}

func (d *dispatcher) allEnded(ctx context.Context) bool {
	elements, err := d.client.list(ctx)
	for _, e := range elements {
		if !e.ended() && e.state != "COMPLETING" {
			return false
		} else if e.state == "COMPLETING" && len(d.submitted) > 0 { // its processes may still be there
			return false
		}
	}
	return err == nil
}
