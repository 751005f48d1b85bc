package docs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pipemr/internal/testkit"
)

// runExample runs a copy of an example, and compares its output with expected.txt.
func runExample(t *testing.T, name string, env ...string) {
	dir := filepath.Join(t.TempDir(), "my "+name)
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(testkit.Root(), "examples", name))); err != nil {
		t.Fatal(err)
	}
	got := testkit.Output(t, "/", "", append(append([]string{"env"}, env...), filepath.Join(dir, "run.sh"))...)
	if want := readFile(t, filepath.Join(dir, "expected.txt")); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestExamples(t *testing.T) {
	testkit.Need(t, "python3", "c++")
	index := readFile(t, filepath.Join(testkit.Root(), "examples", "README.md"))
	scripts, _ := filepath.Glob(filepath.Join(testkit.Root(), "examples", "*", "run.sh"))
	for _, script := range scripts {
		name := filepath.Base(filepath.Dir(script))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(index, "]("+name+")") {
				t.Error("examples/README.md does not list it")
			}
			runExample(t, name)
		})
	}
}
