package scratch

import (
	"os"
	"sync"
	"testing"
)

// Tasks that start together on one node sweep each other's folders before they are locked.
func TestNewTempDirWhileOthersSweep(t *testing.T) {
	parent := t.TempDir()
	var runs sync.WaitGroup
	for range 16 {
		runs.Go(func() {
			for range 200 {
				dir, err := NewTempDir(parent)
				if err == nil {
					_, err = os.Stat(dir.Path)
					dir.Remove()
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	runs.Wait()
}
