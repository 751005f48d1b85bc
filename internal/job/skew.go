package job

import (
	"cmp"
	"slices"

	"pipemr/internal/job/runner"
	"pipemr/internal/stats"
)

// Below this many records, no imbalance is worth a word.
const skewMinRecords = 1000

// warnOfSkew names a partition, or a key, that leaves the other reducers idle.
func (r *run) warnOfSkew() {
	partitions := r.summary.Partitions
	var total int64
	for _, partition := range partitions {
		total += partition.Records
	}
	if len(partitions) < 2 || total < skewMinRecords {
		return
	}
	largest := slices.MaxFunc(partitions, func(a, b stats.Partition) int { return cmp.Compare(a.Records, b.Records) })
	percent := func(records int64) int64 { return records * 100 / total }
	// It has 30% of all records beyond its fair share.
	if percent(largest.Records)-100/int64(len(partitions)) < 30 {
		return
	}
	n := slices.Index(partitions, largest)
	if group := r.reduces[n].stats[runner.Reduce].LargestGroup; group != nil && group.Records*2 > largest.Records {
		r.warn("skew: the key %s has %d%% of the %d records, so reducer %d (partition %[4]d) does most of the work; a combiner may help",
			group.Key, percent(group.Records), total, n)
	} else {
		r.warn("skew: partition %d has %d%% of the %d records, so its reducer does most of the work; partition by more of the key",
			n, percent(largest.Records), total)
	}
}
