// Package bars turns the attempts of a running job into the rows of a progress
// display: one for the maps, one for the reducers, and the latest status text.
package bars

import (
	"cmp"
	"fmt"
	"strconv"
	"sync"
	"time"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/job"
	"pipemr/internal/job/human"
	"pipemr/internal/job/runner"
	"pipemr/internal/progress"
)

const (
	// sortShare is the part of a reduce task's time that its sort is taken to need.
	sortShare = 0.3
	// nearlyDone is as far as a task gets by reading; the rest comes when it ends.
	nearlyDone = 0.95
)

// Bars is a job.Observer that draws on the terminal until progress.End.
type Bars struct {
	mu            sync.Mutex
	plan          *job.Plan
	maps, reduces phase
	shuffled      []int64 // the records that each finished map has made
	failures      int
	statuses      map[hadoopconf.TaskID]string
	status        string // the one that changed last
}

// phase is the tasks of one kind. Its work is in bytes for maps, and in records for reducers.
type phase struct {
	tasks        []task
	total        float64
	began, ended time.Time
}

type task struct {
	work           float64 // done so far
	done, fromPast bool
}

// Began implements job.Observer.
func (b *Bars) Began(plan *job.Plan) {
	b.plan, b.shuffled, b.statuses = plan, make([]int64, len(plan.Splits)), map[hadoopconf.TaskID]string{}
	b.maps.tasks, b.reduces.tasks = make([]task, len(plan.Splits)), make([]task, plan.Reducers)
	for _, split := range plan.Splits {
		b.maps.total += float64(split.Size())
	}
	progress.BeginRows(b.rows)
}

// Attempted implements job.Observer.
func (b *Bars) Attempted(record job.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	id, stats := record.ID.Task, record.Stats
	t := task{done: record.State == job.Succeeded || record.State == job.Reused, fromPast: record.State == job.Reused}
	p := &b.maps
	if id.Reduce {
		p = &b.reduces
		t.work = sortShare*float64(stats[runner.Sort].InputRecords) + (1-sortShare)*float64(stats[runner.Reduce].InputRecords)
	} else if t.work = float64(b.plan.Splits[id.Number].Size()); t.done {
		made, combined := stats[runner.Combine]
		if !combined {
			made = stats[runner.Map]
		}
		b.reduces.total += float64(made.OutputRecords - b.shuffled[id.Number])
		b.shuffled[id.Number] = made.OutputRecords
	} else {
		t.work = min(t.work, float64(stats[runner.Map].StoredBytes))
	}
	if record.State == job.Running {
		t.work *= nearlyDone
	} else if !t.done {
		t.work = 0
	}
	if record.State == job.Failed {
		b.failures++
	}
	p.tasks[id.Number], p.began, p.ended = t, cmp.Or(p.began, record.Start), record.End

	status := cmp.Or(stats[runner.Reduce].Status, stats[runner.Combine].Status, stats[runner.Map].Status)
	if status != "" && status != b.statuses[id] && !t.fromPast {
		b.statuses[id], b.status = status, human.Task(id)+": "+printable(status)
	}
}

// printable keeps a program's text from moving the cursor.
func printable(text string) string {
	runes := []rune(text)
	for i, r := range runes {
		if !strconv.IsGraphic(r) {
			runes[i] = ' '
		}
	}
	return string(runes)
}

func (b *Bars) rows() []progress.Row {
	b.mu.Lock()
	defer b.mu.Unlock()
	rows := []progress.Row{b.maps.row("map    ", human.Bytes)}
	if b.plan.Reducers > 0 {
		rows = append(rows, b.reduces.row("reduce ", func(n int64) string { return human.Rough(n) + " rec" }))
	}
	note := b.status
	if b.failures > 0 {
		note = fmt.Sprintf("(%d failed) %s", b.failures, note)
	}
	return append(rows, progress.Row{Label: "      ", NoBar: true, Detail: note})
}

func (p *phase) row(label string, amount func(int64) string) progress.Row {
	var work, fresh float64 // what came from the cache says nothing of the rate
	done := 0
	for _, t := range p.tasks {
		if work += t.work; !t.fromPast {
			fresh += t.work
		}
		if t.done {
			done++
		}
	}
	row, elapsed, outlook := progress.Row{Label: label, Done: 1}, time.Since(p.began), ""
	switch {
	case done == len(p.tasks):
		elapsed = p.ended.Sub(p.began)
		outlook = "took " + human.Duration(elapsed)
	case p.total == 0:
		row.Done = float64(done) / float64(len(p.tasks))
	default:
		if row.Done = min(work/p.total, 0.99); fresh > 0 {
			left := time.Duration(min((p.total-work)/fresh*float64(elapsed), float64(999*time.Hour)))
			outlook = max(left, time.Second).Round(time.Second).String() + " left"
		}
	}
	count := fmt.Sprintf("%d/%d", done, len(p.tasks))
	row.Detail = fmt.Sprintf("%3d%% %9s", int(row.Done*100), count)
	if fresh > 0 && elapsed > 0 {
		row.Detail += fmt.Sprintf(" %13s  %s", amount(int64(fresh/elapsed.Seconds()))+"/s", outlook)
	}
	return row
}
