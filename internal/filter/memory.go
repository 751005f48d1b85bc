package filter

import (
	"errors"

	"pipemr/internal/limits"
	"pipemr/internal/sorter"
)

// Temp is the flag that places temporary files.
type Temp struct {
	TempDir string `name:"temporary-directory" short:"T" placeholder:"DIR" help:"Put temporary files in DIR (default: that of TMPDIR, or /tmp)."`
}

// Memory is the flags that say what a sort may use.
type Memory struct {
	BufferSize *limits.BufferSize `short:"S" placeholder:"SIZE" help:"Use about this much memory, such as 500M or 20%, and temporary files for the rest (default: 25%). A bare number counts KiB."`
	Temp       `embed:""`
	Parallel   *int `placeholder:"N" help:"Sort on at most N cores (default: all)."`
}

// Sorting returns a sorter.Config that holds these limits.
func (m *Memory) Sorting() (sorter.Config, error) {
	cfg := sorter.Config{TempDir: m.TempDir, Workers: limits.CPUs()}
	if m.BufferSize == nil {
		cfg.Memory = sorter.DefaultMemory()
	} else {
		cfg.Memory = max(1, int(*m.BufferSize))
	}
	if m.Parallel != nil {
		if cfg.Workers = *m.Parallel; cfg.Workers < 1 {
			return cfg, errors.New("--parallel must be at least 1")
		}
	}
	return cfg, nil
}
