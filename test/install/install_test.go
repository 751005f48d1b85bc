// Package install tests "make install" and "make uninstall".
package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pipemr/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestInstallMoveAndUninstall(t *testing.T) {
	testkit.Need(t, "bash")
	staging, prefix := t.TempDir(), filepath.Join(t.TempDir(), "my tools")
	testkit.Output(t, testkit.Root(), "", "make", "install", "DESTDIR="+staging, "PREFIX=/opt/pipemr")
	if err := os.Rename(filepath.Join(staging, "opt", "pipemr"), prefix); err != nil {
		t.Fatal(err)
	}
	testkit.Output(t, testkit.Root(), "", "packaging/check.sh", prefix)

	// None of these is the name of a system or Hadoop command.
	want := "extsort kvconv pipemap pipemr-hadoop pipereduce pipesplit slaves streamjob"
	if got := strings.Fields(testkit.Output(t, prefix, "", "ls", "-A", "bin")); strings.Join(got, " ") != want {
		t.Errorf("bin holds %s, want %s", got, want)
	}

	// With PREFIX=~/.local, the files of "hadoop fs" lie among ours.
	testkit.Output(t, prefix, "", "env", "-u", "PIPEMR_FS_ROOT", "XDG_DATA_HOME="+filepath.Join(prefix, "share"),
		"bin/pipemr-hadoop", "fs", "-touchz", "/data")
	testkit.Output(t, testkit.Root(), "", "make", "uninstall", "PREFIX="+prefix)
	if left := testkit.Output(t, prefix, "", "find", ".", "!", "-type", "d"); left != "./share/pipemr/fs/data\n" {
		t.Errorf("after uninstalling, only the user's data should be left:\n%s", left)
	}
}
