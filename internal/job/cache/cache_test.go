package cache

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"pipemr/internal/pack"
	"pipemr/internal/record"
)

func TestOnlyAWholePackIsKept(t *testing.T) {
	var whole bytes.Buffer
	if err := pack.Write(&whole, 2, record.Lines, func(w *pack.Writer) error {
		return w.WriteBlock(1, record.Block{Data: []byte("payload\n"), Framing: record.Lines, Records: 1})
	}); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string][]byte{
		"whole":   whole.Bytes(),
		"cut":     whole.Bytes()[:whole.Len()-1],
		"changed": bytes.Replace(whole.Bytes(), []byte("payload"), []byte("playpen"), 1),
	} {
		dir := t.TempDir()
		cache, err := Open(dir, 1<<20)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, "made"), content, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		err = cache.Store(t.Context(), Sum("key"), &Entry{}, filepath.Join(dir, "made"), "")
		if _, kept := cache.Load(t.Context(), Sum("key"), filepath.Join(dir, "loaded"), dir, func(*Entry) bool { return true }); kept != (name == "whole") {
			t.Errorf("%s: kept is %v after %v", name, kept, err)
		}
		cache.Close()
	}
}
