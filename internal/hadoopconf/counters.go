package hadoopconf

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Counters are a job's counts, by group and name.
type Counters map[string]map[string]int64

// Counter names one of the counts that Hadoop itself keeps, or one of ours.
type Counter struct{ Group, Name string }

const (
	framework   = "Map-Reduce Framework"
	jobCounters = "Job Counters"
)

// The built-in counters.
var (
	MapInputRecords      = Counter{framework, "Map input records"}
	MapOutputRecords     = Counter{framework, "Map output records"}
	CombineInputRecords  = Counter{framework, "Combine input records"}
	CombineOutputRecords = Counter{framework, "Combine output records"}
	ReduceInputGroups    = Counter{framework, "Reduce input groups"}
	ReduceInputRecords   = Counter{framework, "Reduce input records"}
	ReduceOutputRecords  = Counter{framework, "Reduce output records"}

	LaunchedMaps    = Counter{jobCounters, "Launched map tasks"}
	LaunchedReduces = Counter{jobCounters, "Launched reduce tasks"}
	FailedMaps      = Counter{jobCounters, "Failed map tasks"}
	FailedReduces   = Counter{jobCounters, "Failed reduce tasks"}
	ReusedMaps      = Counter{jobCounters, "Reused map tasks"}
	ReusedReduces   = Counter{jobCounters, "Reused reduce tasks"}
)

// frameworkOrder is the order of the data's flow, in which Hadoop prints them.
var frameworkOrder = []Counter{MapInputRecords, MapOutputRecords, CombineInputRecords, CombineOutputRecords,
	ReduceInputGroups, ReduceInputRecords, ReduceOutputRecords}

// NewCounters has a zero for each count of records that the job reports.
func (j *Job) NewCounters() Counters {
	counters := Counters{}
	for _, counter := range frameworkOrder {
		if j.Reducers > 0 || counter == MapInputRecords || counter == MapOutputRecords {
			counters.Add(counter, 0)
		}
	}
	return counters
}

// Add adds n to a counter, which it creates if need be.
func (c Counters) Add(counter Counter, n int64) {
	if c[counter.Group] == nil {
		c[counter.Group] = map[string]int64{}
	}
	c[counter.Group][counter.Name] += n
}

// Merge adds each of other's counts, times sign.
func (c Counters) Merge(other Counters, sign int64) {
	for group, counts := range other {
		for name, n := range counts {
			c.Add(Counter{group, name}, sign*n)
		}
	}
}

// Reported is the number of counters that came from the job's own programs.
func (c Counters) Reported() (n int) {
	for group, counts := range c {
		if group != framework && group != jobCounters {
			n += len(counts)
		}
	}
	return n
}

// String is Hadoop's closing summary, without a last newline.
func (c Counters) String() string {
	var text strings.Builder
	total := 0
	groups := slices.Sorted(maps.Keys(c))
	slices.SortStableFunc(groups, func(a, b string) int {
		builtin := []string{framework, jobCounters}
		return slices.Index(builtin, b) - slices.Index(builtin, a)
	})
	for _, group := range groups {
		names := slices.Sorted(maps.Keys(c[group]))
		slices.SortStableFunc(names, func(a, b string) int {
			return slices.Index(frameworkOrder, Counter{group, a}) - slices.Index(frameworkOrder, Counter{group, b})
		})
		fmt.Fprintf(&text, "\n\t%s", group)
		for _, name := range names {
			fmt.Fprintf(&text, "\n\t\t%s=%d", name, c[group][name])
		}
		total += len(names)
	}
	return fmt.Sprintf("Counters: %d%s", total, &text)
}
