package pack

import (
	"errors"
	"fmt"
	"io"
	"os"

	"pipemr/internal/record"
	"pipemr/internal/stats"
)

// errNoIndex marks a pipe, or a file that the last pack in it does not fill.
var errNoIndex = errors.New("not a file that holds exactly one pack")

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
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	indexed, err := index(file)
	var src record.Source
	if errors.Is(err, errNoIndex) {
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
func Partitions(path string) (sizes []stats.Partition, err error) {
	err = withIndex(path, func(p *Indexed) (err error) {
		sizes, err = p.Partitions()
		return err
	})
	return sizes, err
}

// Verify reads all of the pack at path, and fails if any partition is damaged.
func Verify(path string) error {
	return withIndex(path, func(p *Indexed) error {
		for part := range p.partitions {
			src, err := p.Part(part)
			if err == nil {
				err = record.Each(src, func(record.Block) error { return nil })
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func withIndex(path string, use func(*Indexed) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	indexed, err := index(file)
	if err != nil {
		return err
	}
	return use(indexed)
}

func index(file *os.File) (*Indexed, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w", file.Name(), errNoIndex)
	}
	return NewIndexed(file, info.Size(), file.Name())
}
