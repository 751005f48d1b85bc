package fanout

import (
	"fmt"
	"io"
	"os"
	"slices"

	"pipemr/internal/eof"
	"pipemr/internal/scratch"
)

// broadcast returns n readers that each yield all of stdin, or n nils. If they
// will not be read together, a stream is first saved in a temporary file.
func broadcast(stdin io.Reader, n int, together bool) ([]io.ReadCloser, error) {
	readers := make([]io.ReadCloser, n)
	if stdin == nil {
		return readers, nil
	}
	whole := sectionOfFile(stdin)
	if whole == nil && together {
		writers := make([]*io.PipeWriter, n)
		for i := range readers {
			readers[i], writers[i] = io.Pipe()
		}
		go tee(stdin, writers)
		return readers, nil
	}
	if whole == nil {
		saved, err := scratch.NewSpill("")
		if err != nil {
			return nil, err
		}
		size, err := io.Copy(saved, stdin)
		if err != nil {
			return nil, fmt.Errorf("save standard input: %w", err)
		}
		whole = io.NewSectionReader(saved, 0, size)
	}
	for i := range readers {
		readers[i] = io.NopCloser(io.NewSectionReader(whole, 0, whole.Size()))
	}
	return readers, nil
}

// sectionOfFile is the rest of r if that is a plain file, which hosts can read at their own pace.
func sectionOfFile(r io.Reader) *io.SectionReader {
	if file, ok := r.(*os.File); ok {
		info, err := file.Stat()
		// Files in /proc claim to be empty.
		if offset, seekErr := file.Seek(0, io.SeekCurrent); err == nil && seekErr == nil && info.Mode().IsRegular() && info.Size() > offset {
			return io.NewSectionReader(file, offset, info.Size()-offset)
		}
	}
	return nil
}

// tee copies r to the writers, at the pace of the slowest that is still read.
func tee(r io.Reader, writers []*io.PipeWriter) {
	block := make([]byte, 128<<10)
	for len(writers) > 0 {
		n, err := r.Read(block)
		writers = slices.DeleteFunc(writers, func(w *io.PipeWriter) bool {
			_, gone := w.Write(block[:n])
			return gone != nil
		})
		if err != nil {
			if !eof.Clean(err) {
				err = localError{err}
			}
			for _, w := range writers {
				w.CloseWithError(err)
			}
			return
		}
	}
}
