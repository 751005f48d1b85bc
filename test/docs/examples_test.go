package docs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pipemr/internal/testkit"
	"pipemr/internal/testkit/sshd"
)

// TestExamples runs a copy of each example, and compares its output with expected.txt.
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
			dir := filepath.Join(t.TempDir(), "my "+name)
			if err := os.CopyFS(dir, os.DirFS(filepath.Dir(script))); err != nil {
				t.Fatal(err)
			}
			argv := []string{filepath.Join(dir, "run.sh")}
			if name == "log-search" {
				argv = []string{"env", serveHosts(t, "web1", "web2"), argv[0], "web1", "web2"}
			}
			if got, want := testkit.Output(t, "/", "", argv...), readFile(t, filepath.Join(dir, "expected.txt")); got != want {
				t.Errorf("got:\n%swant:\n%s", got, want)
			}
		})
	}
}

// serveHosts starts a server for each name, and returns the variable that leads to them.
func serveHosts(t *testing.T, names ...string) string {
	var config strings.Builder
	for _, name := range names {
		config.WriteString(sshd.ForTest(t, sshd.Options{}).ConfigFor(name))
	}
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(config.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return "HADOOP_SSH_OPTS=-F " + path
}
