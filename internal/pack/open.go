package pack

import (
	"errors"
	"io"
	"os"

	"pipemr/internal/record"
	"pipemr/internal/stats"
)

// errSeveral marks a file that the last pack in it does not fill.
var errSeveral = errors.New("holds more than one pack")

// OpenPart yields the records of one partition of the pack at path; "-" is standard input.
func OpenPart(path string, part int) (record.Source, io.Closer, error) {
	src, closer, err := OpenCounted(path, part)
	if err != nil {
		return nil, nil, err
	}
	return record.Expand(src), closer, nil
}

// OpenCounted is OpenPart for callers that understand Block.Repeats.
func OpenCounted(path string, part int) (record.Source, io.Closer, error) {
	if path == "-" {
		return newStream(os.Stdin, "stdin", part), io.NopCloser(nil), nil
	}
	file, indexed, err := open(path)
	var src record.Source
	if errors.Is(err, errSeveral) {
		src, err = newStream(file, path, part), nil
	} else if err == nil {
		src, err = indexed.Part(part)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return src, file, nil
}

// Partitions gives the size of each partition of the pack at path.
func Partitions(path string) ([]stats.Partition, error) {
	file, indexed, err := open(path)
	defer file.Close()
	if err != nil {
		return nil, err
	}
	return indexed.Partitions()
}

// Verify reads all of the pack at path, and fails if any partition is damaged.
func Verify(path string) error {
	file, indexed, err := open(path)
	defer file.Close()
	for part := 0; err == nil && part < indexed.partitions; part++ {
		var src record.Source
		if src, err = indexed.Part(part); err == nil {
			err = record.Each(src, func(record.Block) error { return nil })
		}
	}
	return err
}

// open returns a file to close even if it has no usable index.
func open(path string) (*os.File, *Indexed, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return file, nil, err
	}
	if !info.Mode().IsRegular() {
		return file, nil, errSeveral
	}
	indexed, err := NewIndexed(file, info.Size(), path)
	return file, indexed, err
}
