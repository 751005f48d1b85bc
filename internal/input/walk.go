package input

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// A Visitor is given each file or folder of a Walk, whose start has depth 0. It may
// return fs.SkipDir to pass over a folder.
type Visitor func(file File, isFolder bool, depth int) error

// Walk visits path and all below it that is not Hidden, in name order. It follows links.
func Walk(path string, visit Visitor) error { return walk(path, visit, nil) }

func walk(path string, visit Visitor, parents []fs.FileInfo) error {
	file, info, err := stat(path)
	if err != nil {
		return err
	}
	isFolder := info != nil && info.IsDir()
	switch err := visit(file, isFolder, len(parents)); {
	case errors.Is(err, fs.SkipDir):
		return nil
	case err != nil, !isFolder:
		return err
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return openError(path, errors.New("a link leads back to a folder above it"))
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return openError(path, err)
	}
	for _, entry := range entries {
		if Hidden(entry.Name()) {
			continue
		}
		if err := walk(strings.TrimSuffix(path, "/")+"/"+entry.Name(), visit, append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}
