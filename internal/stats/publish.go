package stats

import (
	"time"

	"pipemr/internal/scratch"
)

const interval = 500 * time.Millisecond

// Publish runs work and writes c's final report to path, even if work fails.
// If path is a pipe or device, interim reports go there too, one on each line.
func (c *Collector) Publish(path string, work func() error) error {
	file, err := scratch.CreateFile(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	write := func() error {
		line, err := c.line()
		if err == nil {
			_, err = file.Write(line)
		}
		return err
	}

	done := make(chan error, 1)
	go func() { done <- work() }()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if file.Direct() {
				_ = write() // a lasting fault shows in the final write
			}
		case workErr := <-done:
			c.Update(func(r *Report) {
				if r.Done = true; workErr != nil {
					r.Error = workErr.Error()
				}
			})
			if err = write(); err == nil {
				err = file.Commit()
			}
			if workErr != nil {
				return workErr
			}
			return err
		}
	}
}
