package scratch

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func openUnnamed(string) (*os.File, error) { return nil, errors.ErrUnsupported }

// exchange swaps two paths in one step.
func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }
