//go:build linux

package faults

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pipemr/internal/testkit"
)

func TestAFailedJobNamesTheFullDisk(t *testing.T) {
	if !canMount() {
		t.Skip("only root can mount a small disk")
	}
	for full, hint := range map[string]string{"tmp": "/tmp is full; set TMPDIR", "results": "/results/out, is full"} {
		t.Run(full, func(t *testing.T) {
			dir := t.TempDir()
			write(t, filepath.Join(dir, "in"), rows(rand.New(rand.NewPCG(1, 2)), 20000, 20000))
			check(t, os.Mkdir(filepath.Join(dir, "tmp"), 0o777))
			check(t, os.Mkdir(filepath.Join(dir, "results"), 0o777))
			mountDisk(t, filepath.Join(dir, full), "size=64k")
			t.Setenv("TMPDIR", filepath.Join(dir, "tmp"))
			result := testkit.Run(t, dir, "", "streamjob", "-input", "in", "-output", "results/out", "-mapper", "cat")
			if result.Status != 1 || !strings.Contains(result.Stderr, hint) {
				t.Errorf("got %+v, want status 1 and %q", result, hint)
			}
		})
	}
}
