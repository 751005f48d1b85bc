// Package conformance compares streamjob with what Hadoop Streaming printed.
package conformance

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"pipemr/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestRecordedCases(t *testing.T) {
	testkit.Need(t, "bash", "awk", "python3", "gzip", "bzip2", "zip", "timeout")
	scripts, err := filepath.Glob("cases/*.sh")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	groups := map[string]int{}
	for _, script := range scripts {
		group, _, _ := strings.Cut(filepath.Base(script), "-")
		groups[group]++
	}
	for group, cases := range groups {
		t.Run(group, func(t *testing.T) {
			t.Parallel()
			result := testkit.Run(t, ".", "", "bash", "run", filepath.Join(testkit.Root(), "bin", "streamjob"), group+"-")
			if want := fmt.Sprintf("%d passed, 0 failed\n", cases); result.Stdout != want {
				t.Errorf("want %s%s%s", want, result.Stdout, result.Stderr)
			}
		})
	}
}
