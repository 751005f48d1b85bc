package input

import (
	"fmt"
	"io"
	"strings"
)

// signatures are the first bytes of files that people take for text by mistake.
var signatures = []struct{ start, kind, cure string }{
	{"\x1f\x8b\x08", "gzip data", "give it as a file named *.gz, or pipe it through gzip -dc"},
	{"\x28\xb5\x2f\xfd", "zstd data", "give it as a file named *.zst, or pipe it through zstd -dc"},
	{"\xfd7zXZ\x00", "xz data", "pipe it through xz -dc"},
	{"PK\x03\x04", "a zip archive", "pipe it through unzip -p"},
	{"SEQ\x06", "a SequenceFile", "pass --from seq"},
}

// longestSignature is as much of a stream as packedWatch looks at.
const longestSignature = 6

// packedWatch refuses a stream that would be cleaned as text, but is none.
type packedWatch struct {
	stream io.Reader
	name   string
	head   string
}

func (w *packedWatch) Read(p []byte) (int, error) {
	n, err := w.stream.Read(p)
	if len(w.head) < longestSignature {
		w.head += string(p[:min(n, longestSignature)])
		for _, s := range signatures {
			if strings.HasPrefix(w.head, s.start) {
				return 0, fmt.Errorf("%s is %s, not text; %s (--raw takes it as it is)", w.name, s.kind, s.cure)
			}
		}
	}
	return n, err
}
