package input

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pipemr/internal/eof"
	"pipemr/internal/record"
)

// dropMark returns stream without a byte order mark, and the offset that it is
// then at. It decodes UTF-16, whose offsets are those of the decoded text.
func dropMark(stream io.Reader) (rest io.Reader, offset int64, decoded bool, err error) {
	// It reads on only while a mark is possible, since a pipe may hold a short line.
	var head string
	for next := make([]byte, 1); strings.HasPrefix(record.MarkUTF8, head) || head == record.MarkUTF16LE[:1] || head == record.MarkUTF16BE[:1]; head += string(next) {
		if head == record.MarkUTF8 {
			return stream, int64(len(head)), false, nil
		}
		if _, err := io.ReadFull(stream, next); eof.Clean(err) {
			return strings.NewReader(head), 0, false, nil
		} else if err != nil {
			return nil, 0, false, err
		}
	}
	rest = io.MultiReader(strings.NewReader(head), stream)
	if decoded = head == record.MarkUTF16LE || head == record.MarkUTF16BE; decoded {
		rest = transform.NewReader(rest, unicode.BOMOverride(transform.Nop))
	}
	return rest, 0, decoded, nil
}

// textWatch notes the line ends that pass through it. When cleaning, it refuses a
// file whose lines all end in a lone CR, which would pass for one long line.
type textWatch struct {
	stream  io.Reader
	name    string
	clean   bool
	mindsCR bool  // otherwise a CR is a byte like any other
	limit   int64 // the longest record

	offset       int64 // of the next byte
	sawCR, sawLF bool
	firstCR      int64
}

func (w *textWatch) Read(p []byte) (int, error) {
	n, err := w.stream.Read(p)
	if w.mindsCR && !w.sawCR {
		i := bytes.IndexByte(p[:n], '\r')
		w.sawCR, w.firstCR = i >= 0, w.offset+int64(i)
	}
	w.sawLF = w.sawLF || bytes.IndexByte(p[:n], '\n') >= 0
	w.offset += int64(n)
	if w.clean && !w.sawLF && w.sawCR && w.firstCR < w.offset-1 && (eof.Clean(err) || w.offset > w.limit) {
		return 0, fmt.Errorf("%s: its lines end in a lone CR, and it has no LF; to end lines at CRs, pass --from text,cr", w.name)
	}
	return n, err
}

// dropCRs turns each CRLF into LF, in place.
func dropCRs(data []byte) []byte {
	kept := 0
	for rest := data; len(rest) > 0; {
		size := bytes.IndexByte(rest, '\r') + 1
		if size == 0 {
			size = len(rest)
		}
		kept += copy(data[kept:], rest[:size])
		if rest = rest[size:]; len(rest) > 0 && rest[0] == '\n' {
			kept--
		}
	}
	return data[:kept]
}
