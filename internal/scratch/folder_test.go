package scratch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"pipemr/internal/cleanup"
)

// A signal removes the staging folder while the other goroutines go on.
func TestFolderIsNotPublishedOnceTheProcessIsEnding(t *testing.T) {
	const variable = "PIPEMR_TEST_TARGET"
	if target := os.Getenv(variable); target != "" { // an ending cannot be undone, so it has its own process
		publishWhileEnding(t, target)
		return
	}
	for _, old := range []bool{false, true} {
		target := filepath.Join(t.TempDir(), "out")
		want := "[]"
		if old {
			if err := os.MkdirAll(target+"/old", 0o777); err != nil {
				t.Fatal(err)
			}
			want = fmt.Sprint([]string{target + "/old"})
		}
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"="+target)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		_, err := os.Stat(target)
		if got, _ := filepath.Glob(target + "/*"); fmt.Sprint(got) != want || old != (err == nil) {
			t.Errorf("the target holds %v (%v), want %s", got, err, want)
		}
	}
}

func publishWhileEnding(t *testing.T, target string) {
	folder, err := CreateFolder(target)
	if err != nil {
		t.Fatal(err)
	}
	// This undo runs before the folder's own, and stands for a removal that is half done.
	cleanup.Add(func() {
		returned := make(chan error, 1)
		go func() { returned <- folder.Replace() }()
		select {
		case <-returned:
		case <-time.After(100 * time.Millisecond):
		}
	})
	cleanup.Run()
}
