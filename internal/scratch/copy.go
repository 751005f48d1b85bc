package scratch

import (
	"io"
	"io/fs"
	"os"
)

// CopyFile makes target appear as a whole copy of source, with the given mode, or not at all.
func CopyFile(source, target string, mode fs.FileMode) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	return WriteFile(target, func(to *File) error {
		to.SetMode(mode)
		_, err := io.Copy(to.file, from) // between two os.Files, the kernel copies
		return to.describe("write", err)
	})
}
