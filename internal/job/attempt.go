package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/input"
	"pipemr/internal/job/cache"
	"pipemr/internal/job/runner"
	"pipemr/internal/scratch"
	"pipemr/internal/stats"
	"pipemr/internal/task"
)

// state is how a task stands.
type state struct {
	attempts int
	done     bool
	outcome
}

// outcome is what a task that succeeded has left.
type outcome struct {
	stats      runner.Stats
	folder     string // with its part and side files; "" if it has none
	pack       Pack
	packDigest cache.Digest // zero unless the cache has seen the pack
}

// packSet is the output of all the maps.
type packSet struct {
	packs  []Pack
	sizes  []stats.Partition
	digest cache.Digest // zero unless the cache has seen all of them
}

// checkDelivered fails unless a reducer has read as many records as the maps wrote
// for it. Checksums guard each pack, but cannot tell that a whole one was left out.
func (s *packSet) checkDelivered(part int, reducer runner.Stats) error {
	if got, want := reducer[runner.Sort].InputRecords, s.sizes[part].Records; got != want {
		return fmt.Errorf("the maps wrote %d records for this task, but it read %d; temporary files are damaged", want, got)
	}
	return nil
}

func (r *run) state(id hadoopconf.TaskID) *state {
	if id.Reduce {
		return &r.reduces[id.Number]
	}
	return &r.maps[id.Number]
}

// errPacksLost holds a reducer back until lost maps have run again.
var errPacksLost = errors.New("map output was lost")

// attempt runs a task once, or takes its result from the cache.
func (r *run) attempt(ctx context.Context, id hadoopconf.TaskID, host int) error {
	a, packs := r.newAttempt(id)
	if a == nil {
		return task.Uncounted(errPacksLost)
	}
	record := Record{ID: a.ID, Host: r.hosts[host].Name, State: Running, Start: time.Now()}
	running := record
	a.Progress = func(stats runner.Stats) {
		r.mu.Lock()
		defer r.mu.Unlock()
		running.Stats = stats
		r.tell(running)
	}
	a.Progress(nil)

	result, err := r.produce(ctx, host, a, packs, &record)
	if a.Split != nil {
		if changed := a.Split.Check(); changed != nil {
			err = ioError{changed}
		}
	}
	if err != nil {
		_ = scratch.RemoveAll(a.Folder)
	} else if os.Remove(a.Folder) != nil { // it is not empty
		result.folder = a.Folder
	}
	record.End, record.Stats = time.Now(), withoutPartitions(result.stats)
	return r.settle(ctx, host, a, record, result, err)
}

// newAttempt returns nil for a reducer whose input is not all there.
func (r *run) newAttempt(id hadoopconf.TaskID) (a *Attempt, packs *packSet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.state(id)
	a = &Attempt{plan: r.Plan, ID: hadoopconf.AttemptID{Job: r.ID, Task: id, Number: s.attempts}, Stderr: r.options.Stderr, announce: r.options.Commands}
	if !id.Reduce {
		a.Split = &r.Splits[id.Number]
	} else if packs = r.currentPacks(); packs != nil {
		a.Packs = packs.packs
	} else {
		return nil, nil
	}
	// A retry would say the same again; a failure's report has its last lines.
	if s.attempts++; s.attempts > 1 || r.replayed != nil && !r.isReplayed(a) {
		a.Stderr = io.Discard
	}
	a.Folder = filepath.Join(r.private, a.ID.String())
	return a, packs
}

func (r *run) currentPacks() *packSet {
	if r.packs != nil {
		return r.packs
	}
	set := &packSet{packs: make([]Pack, len(r.maps)), sizes: slices.Clone(r.summary.Partitions)}
	var digests []string
	for n, m := range r.maps {
		if !m.done {
			return nil
		} else if set.packs[n] = m.pack; m.packDigest != (cache.Digest{}) {
			digests = append(digests, m.packDigest.String())
		}
	}
	if slices.Sort(digests); len(digests) == len(r.maps) {
		set.digest = cache.Sum(digests...)
	}
	r.packs = set
	return set
}

// produce fills the attempt's folder and pack.
func (r *run) produce(ctx context.Context, host int, a *Attempt, packs *packSet, record *Record) (outcome, error) {
	if err := os.Mkdir(a.Folder, 0o777); err != nil {
		return outcome{}, fmt.Errorf("create a folder beside %s: %w", r.OutputPath, scratch.Cause(err))
	}
	if a.MakesPack() && (r.memo != nil || r.isReplayed(a)) {
		a.PackHome = filepath.Join(r.scratch.Path, a.ID.String()+".pack")
	}
	fingerprint := r.memo.fingerprint(ctx, a, packs)
	if kept, ok := fingerprint.load(ctx); ok {
		record.State = Reused
		return kept, nil
	}
	result, err := r.options.Executor.Run(ctx, host, a)
	record.State, record.Host = Succeeded, cmp.Or(result.Node, record.Host)
	made := outcome{stats: result.Stats, pack: result.Pack}
	if !a.MakesPack() {
		made.pack = Pack{Host: Caller}
	}
	if err == nil && packs != nil {
		err = packs.checkDelivered(a.ID.Task.Number, result.Stats)
	}
	if err == nil && !result.InputChanged {
		made.packDigest = fingerprint.store(ctx, made)
	}
	return made, err
}

func (r *run) isReplayed(a *Attempt) bool { return r.replayed != nil && *r.replayed == a.ID.Task }

// settle records the end of an attempt, and says what the queue is to make of it.
func (r *run) settle(ctx context.Context, host int, a *Attempt, record Record, result outcome, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	isLost := func(pack Pack) bool { return pack.Host != Caller && r.lost[pack.Host] }
	if err == nil && isLost(result.pack) {
		err = errPacksLost
	}
	record.Err = err
	switch {
	case err == nil:
		r.accept(r.state(a.ID.Task), result)
		if n := r.summary.Counters.Reported(); n > r.MaxCounters {
			err = task.Permanent(fmt.Errorf("the job has %d counters, and the limit is %d; %s", n, r.MaxCounters, hadoopconf.CountersCure))
		}
	case ctx.Err() != nil:
		record.State = Killed
	case r.lost[host], errors.Is(err, errPacksLost), slices.ContainsFunc(a.Packs, isLost):
		record.State, err = Killed, task.Uncounted(err)
	case errors.Is(err, input.ErrChanged):
		record.State, err = Failed, task.Permanent(err)
	default:
		record.State = Failed
		err = &attemptError{record}
	}
	r.countAttempt(record)
	r.summary.Attempts = append(r.summary.Attempts, record)
	r.tell(record)
	return err
}

func (r *run) tell(record Record) {
	for _, observer := range r.options.Observers {
		observer.Attempted(record)
	}
}

// accept counts a task's result.
func (r *run) accept(s *state, result outcome) {
	r.count(result.stats, 1)
	if result.pack.Host == Caller { // it will never be retracted
		result.stats = withoutPartitions(result.stats)
	}
	s.done, s.outcome = true, result
}

// retract undoes accept, for a map whose pack is lost.
func (r *run) retract(s *state) {
	r.count(s.stats, -1)
	s.done, s.outcome, r.packs = false, outcome{}, nil
}

// withoutPartitions drops what would make memory grow with maps times reducers.
func withoutPartitions(all runner.Stats) runner.Stats {
	small := make(runner.Stats, len(all))
	for role, report := range all {
		report.Partitions = nil
		small[role] = report
	}
	return small
}

// count adds a task's stats to the summary, times sign.
func (r *run) count(all runner.Stats, sign int64) {
	counters := r.summary.Counters
	for role, report := range all {
		add := func(input, output hadoopconf.Counter) {
			counters.Add(input, sign*report.InputRecords)
			counters.Add(output, sign*report.OutputRecords)
		}
		switch counters.Merge(report.Counters, sign); role {
		case runner.Map:
			add(hadoopconf.MapInputRecords, hadoopconf.MapOutputRecords)
		case runner.Combine:
			add(hadoopconf.CombineInputRecords, hadoopconf.CombineOutputRecords)
		case runner.Reduce:
			add(hadoopconf.ReduceInputRecords, hadoopconf.ReduceOutputRecords)
			counters.Add(hadoopconf.ReduceInputGroups, sign*report.Groups)
		}
	}
	sizes := all[runner.Combine].Partitions
	if sizes == nil {
		sizes = all[runner.Partition].Partitions
	}
	for n, size := range sizes[:min(len(sizes), r.Reducers)] {
		total := &r.summary.Partitions[n]
		*total = stats.Partition{Records: total.Records + sign*size.Records, Bytes: total.Bytes + sign*size.Bytes}
	}
}

func (r *run) countAttempt(record Record) {
	launched, failed, reused := hadoopconf.LaunchedMaps, hadoopconf.FailedMaps, hadoopconf.ReusedMaps
	if record.ID.Task.Reduce {
		launched, failed, reused = hadoopconf.LaunchedReduces, hadoopconf.FailedReduces, hadoopconf.ReusedReduces
	}
	switch record.State {
	case Reused:
		launched = reused
	case Failed:
		r.summary.Counters.Add(failed, 1)
	}
	r.summary.Counters.Add(launched, 1)
}
