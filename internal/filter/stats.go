package filter

import (
	"os"
	"path/filepath"

	"pipemr/internal/progress"
	"pipemr/internal/stats"
)

// Stats is the flag that asks for a filter's report.
type Stats struct {
	StatsPath string `name:"stats" placeholder:"FILE" help:"Write counts, a command's reporter: counters and status, and its last stderr lines to FILE as JSON."`
}

// Observe runs work under the progress bar, and publishes what it collects.
// Without --stats the collector is nil, which collects nothing.
func (s *Stats) Observe(work func(*stats.Collector) error) error {
	progress.Begin(filepath.Base(os.Args[0]))
	defer progress.End()
	if s.StatsPath == "" {
		return work(nil)
	}
	collector := &stats.Collector{}
	return collector.Publish(s.StatsPath, func() error { return work(collector) })
}
