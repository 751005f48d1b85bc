// Package stats collects what a filter did and writes it as JSON for --stats,
// which is a job runner's only view into its tasks.
package stats

import (
	"encoding/json"
	"strconv"
	"sync"
	"unicode/utf8"
)

// Version is the version of Report's JSON form.
const Version = 1

// Report is a filter's account of its work so far.
type Report struct {
	Version int  `json:"version"`
	Done    bool `json:"done"` // false in the interim reports of a running filter

	InputRecords  int64 `json:"input_records"`
	InputBytes    int64 `json:"input_bytes"`
	OutputRecords int64 `json:"output_records"`
	OutputBytes   int64 `json:"output_bytes"`
	SpilledBytes  int64 `json:"spilled_bytes,omitempty"`
	// StoredBytes is how much pipemap has read of its files, before unpacking.
	StoredBytes int64 `json:"stored_bytes,omitempty"`

	Groups       int64       `json:"groups,omitempty"`
	LargestGroup *Group      `json:"largest_group,omitempty"`
	Partitions   []Partition `json:"partitions,omitempty"`

	// What the user's program reported: counters by group and name, its status
	// text, and its last lines on stderr.
	Counters map[string]map[string]int64 `json:"counters,omitempty"`
	Status   string                      `json:"status,omitempty"`
	Stderr   []string                    `json:"stderr,omitempty"`

	Error string `json:"error,omitempty"`
}

// Count adds to one of the program's counters.
func (r *Report) Count(group, name string, amount int64) {
	group, name = forJSON(group), forJSON(name)
	if r.Counters == nil {
		r.Counters = map[string]map[string]int64{}
	}
	if r.Counters[group] == nil {
		r.Counters[group] = map[string]int64{}
	}
	r.Counters[group][name] += amount
}

// forJSON escapes a name that is not UTF-8. JSON would replace such bytes, and so
// let one counter overwrite another.
func forJSON(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

// Group is one key and its number of records.
type Group struct {
	Key     string `json:"key"` // shortened, and quoted as in Go, since keys are bytes
	Records int64  `json:"records"`
}

// Partition is the size of one partition.
type Partition struct {
	Records int64 `json:"records"`
	Bytes   int64 `json:"bytes"`
}

// Collector holds a Report that goroutines add to, once a block rather than
// once a record. A nil Collector collects nothing.
type Collector struct {
	mu     sync.Mutex
	report Report
}

// Update calls change with the report locked.
func (c *Collector) Update(change func(*Report)) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.report)
}

// AddInput counts records read.
func (c *Collector) AddInput(records, bytes int) {
	c.Update(func(r *Report) { r.InputRecords += int64(records); r.InputBytes += int64(bytes) })
}

// AddOutput counts records written.
func (c *Collector) AddOutput(records, bytes int) {
	c.Update(func(r *Report) { r.OutputRecords += int64(records); r.OutputBytes += int64(bytes) })
}

// Merge adds the counts of other, which a program's finished run filled, and takes
// its status and stderr lines if it has any.
func (c *Collector) Merge(other *Collector) {
	other.Update(func(from *Report) {
		c.Update(func(r *Report) {
			r.InputRecords += from.InputRecords
			r.InputBytes += from.InputBytes
			r.OutputRecords += from.OutputRecords
			r.OutputBytes += from.OutputBytes
			for group, counters := range from.Counters {
				for name, amount := range counters {
					r.Count(group, name, amount)
				}
			}
			if from.Status != "" {
				r.Status = from.Status
			}
			if from.Stderr != nil {
				r.Stderr = from.Stderr
			}
		})
	})
}

// line is the report as one line of JSON.
func (c *Collector) line() (line []byte, err error) {
	c.Update(func(r *Report) {
		r.Version = Version
		line, err = json.Marshal(r)
	})
	return append(line, '\n'), err
}
