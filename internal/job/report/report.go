// Package report writes the story of a job, however it ended: as versioned JSON for
// programs, or as one HTML page that needs no script and no other file.
package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/job"
	"pipemr/internal/job/runner"
	"pipemr/internal/scratch"
	"pipemr/internal/shell"
	"pipemr/internal/stats"
)

// Version is the version of Report's JSON form. New fields do not change it.
const Version = 1

// Interrupted is the state of a job that a signal ended. The others are job.Succeeded
// and job.Failed.
const Interrupted job.State = "interrupted"

// Report is the story of a job. All its text is UTF-8.
type Report struct {
	Version int       `json:"version"`
	State   job.State `json:"state"`
	Error   string    `json:"error,omitempty"`
	Span
	Job        *Job                `json:"job,omitempty"` // nil if it failed before it was planned
	Warnings   []string            `json:"warnings"`
	Counters   hadoopconf.Counters `json:"counters"`
	Partitions []Partition         `json:"partitions"`
	Attempts   []Attempt           `json:"attempts"` // in the order in which they started
}

// Span is a stretch of time.
type Span struct {
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Seconds float64   `json:"seconds"`
}

func newSpan(start, end time.Time) Span { return Span{start, end, end.Sub(start).Seconds()} }

func (s Span) duration() time.Duration { return s.End.Sub(s.Start) }

// Job is what was asked for.
type Job struct {
	ID         string   `json:"id"`
	Name       string   `json:"name,omitempty"`
	Input      []string `json:"input"`
	InputBytes int64    `json:"input_bytes"`
	Output     string   `json:"output"`
	Mapper     string   `json:"mapper"`
	Combiner   string   `json:"combiner,omitempty"`
	Reducer    string   `json:"reducer,omitempty"`
	Maps       int      `json:"maps"`
	Reduces    int      `json:"reduces"`
}

// Partition is what one reducer was given.
type Partition struct {
	stats.Partition
	LargestGroup *stats.Group `json:"largest_group,omitempty"`
}

// Attempt is one run of a task.
type Attempt struct {
	Phase   string    `json:"phase"`
	Task    int       `json:"task"`
	Attempt int       `json:"attempt"`
	Host    string    `json:"host"`
	State   job.State `json:"state"`
	Span
	Input         string   `json:"input"`
	InputRecords  int64    `json:"input_records"`
	OutputRecords int64    `json:"output_records"`
	Status        string   `json:"status,omitempty"`
	Error         string   `json:"error,omitempty"`
	Stderr        []string `json:"stderr,omitempty"` // its last lines, if it failed
}

func (a Attempt) name() string { return fmt.Sprint(a.Phase, " ", a.Task) }

// Run is what is known of a job when it has ended.
type Run struct {
	Start       time.Time
	Plan        *job.Plan    // nil if it ended before it had one
	Summary     *job.Summary // likewise
	Err         error
	Interrupted bool
}

// New tells the story of a run that has just ended.
func New(run Run) *Report {
	r := &Report{Version: Version, State: job.Succeeded, Span: newSpan(run.Start, time.Now()),
		Warnings: []string{}, Counters: hadoopconf.Counters{}, Partitions: []Partition{}, Attempts: []Attempt{}}
	if run.Err != nil && run.Interrupted {
		r.State = Interrupted
	} else if run.Err != nil {
		r.State, r.Error = job.Failed, text(run.Err.Error())
	}
	if run.Summary == nil {
		return r
	}
	r.Job, r.Counters = newJob(run.Plan), run.Summary.Counters
	r.Warnings = texts(slices.Concat(run.Plan.Warnings, run.Summary.Warnings))
	for _, size := range run.Summary.Partitions {
		r.Partitions = append(r.Partitions, Partition{Partition: size})
	}
	for _, record := range run.Summary.Attempts {
		r.Attempts = append(r.Attempts, newAttempt(run.Plan, record))
		if id := record.ID.Task; id.Reduce && record.Err == nil {
			r.Partitions[id.Number].LargestGroup = record.Stats[runner.Reduce].LargestGroup
		}
	}
	slices.SortStableFunc(r.Attempts, func(a, b Attempt) int { return a.Start.Compare(b.Start) })
	return r
}

func newJob(plan *job.Plan) *Job {
	describe := func(step hadoopconf.Step) string {
		if step.Command == nil {
			return string(step.Builtin) + " (built in)"
		}
		return text(shell.Join(step.Command...))
	}
	j := &Job{ID: plan.ID.String(), Name: text(plan.Name), Input: texts(plan.Input.Patterns), Output: text(plan.OutputPath),
		Mapper: describe(plan.Mapper), Maps: len(plan.Splits), Reduces: plan.Reducers}
	if plan.Reducers > 0 {
		if j.Reducer = describe(plan.Reducer); plan.Combiner != nil {
			j.Combiner = describe(*plan.Combiner)
		}
	}
	for _, split := range plan.Splits {
		j.InputBytes += split.Size()
	}
	return j
}

func newAttempt(plan *job.Plan, record job.Record) Attempt {
	id := record.ID.Task
	a := Attempt{Phase: "reduce", Task: id.Number, Attempt: record.ID.Number, Host: text(record.Host), State: record.State,
		Span: newSpan(record.Start, record.End), Input: fmt.Sprint("partition ", id.Number)}
	counts := record.Stats[runner.Reduce]
	if !id.Reduce {
		a.Phase, a.Input, counts = "map", text(plan.Splits[id.Number].String()), record.Stats[runner.Map]
	}
	a.InputRecords, a.OutputRecords, a.Status = counts.InputRecords, counts.OutputRecords, counts.Status
	if record.Err != nil {
		a.Error, a.Stderr = text(record.Err.Error()), counts.Stderr
	}
	if failure, ok := errors.AsType[*runner.Failure](record.Err); ok {
		a.Stderr = failure.Stderr
	}
	return a
}

// text spells the bytes that are not UTF-8 as \xHH, where JSON would lose them.
func text(s string) string {
	var spelled strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&spelled, `\x%02x`, s[0])
		} else {
			spelled.WriteRune(r)
		}
		s = s[size:]
	}
	return spelled.String()
}

func texts(all []string) []string {
	spelled := make([]string, len(all))
	for i, s := range all {
		spelled[i] = text(s)
	}
	return spelled
}

func (r *Report) json() ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(r)
	return data.Bytes(), err
}

func isPage(path string) (bool, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".html", ".htm":
		return true, nil
	case ".json":
		return false, nil
	}
	return false, fmt.Errorf("%s: the name must end in .json or .html, which chooses the form", path)
}

// Check fails if a report could not be written to path. It changes nothing.
func Check(path string) error {
	if _, err := isPage(path); err != nil {
		return err
	}
	file, err := scratch.CreateFile(path)
	if err == nil {
		file.Discard()
	}
	return err
}

// Write replaces the file at path, in the form that its extension names.
func (r *Report) Write(path string) error {
	asPage, err := isPage(path)
	var data []byte
	if asPage {
		data = r.html()
	} else if err == nil {
		data, err = r.json()
	}
	if err != nil {
		return err
	}
	return scratch.WriteFile(path, func(file *scratch.File) error {
		_, err := file.Write(data)
		return err
	})
}
