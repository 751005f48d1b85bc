package format

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"pipemr/internal/jsonl"
	"pipemr/internal/record"
	"pipemr/internal/seqfile"
	"pipemr/internal/window"
)

// NewSource decodes stream, whose first record is at start. The Spec that it
// returns describes the blocks: it has the kinds that a SequenceFile's header gave.
// A maxRecord of 0 means record.DefaultMax.
func NewSource(stream io.Reader, start record.Position, spec Spec, maxRecord int) (record.Source, Spec, error) {
	src := &decoded{in: window.New(stream, start.Offset), framing: spec.Framing(), limit: cmp.Or(maxRecord, record.DefaultMax), next: start}
	switch {
	case spec.Name == RawBytes:
		return checkPayloads(record.NewReader(stream, record.Pairs, start, maxRecord), spec), spec, nil
	case spec.Name == Seq:
		reader, err := seqfile.NewReader(stream, spec.seqOptions(start.Name, maxRecord))
		return seqSource(reader, spec, err)
	case spec.Name == TypedBytes:
		src.cutter, src.next.Binary = &typedCutter{limit: src.limit}, true
	case spec.Name == XML:
		src.cutter, src.next.Binary = &spanCutter{begin: []byte(spec.Begin), end: []byte(spec.End), limit: src.limit}, true
	case spec.Name == JSONL:
		src.lines = newLineCutter(spec, src.limit)
		src.cutter = &jsonCutter{lines: src.lines, decoder: jsonl.Decoder{Limit: src.limit}}
	case spec.Name == Offsets || spec.Delimiter != "" || spec.SkipLonger > 0:
		src.lines = newLineCutter(spec, src.limit)
		src.cutter, src.next.Binary = src.lines, spec.Delimiter != ""
	case spec.CR:
		return record.NewReader(&crReader{stream: stream}, record.Lines, start, maxRecord), spec, nil
	default:
		return record.NewReader(stream, spec.Framing(), start, maxRecord), spec, nil
	}
	return src, spec, nil
}

// checkPayloads makes sure that the pairs of src hold what spec says they do.
func checkPayloads(src record.Source, spec Spec) record.Source {
	keyKind, valueKind := spec.Kinds()
	if keyKind.IsBare() && valueKind.IsBare() {
		return src
	}
	return record.SourceFunc(func(buf []byte) (record.Block, error) {
		block, err := src.Next(buf)
		for data := block.Data; err == nil && len(data) > 0; {
			key, value, rest := record.CutPair(data)
			if err = keyKind.Check(key); err != nil {
				err = inKey(err)
			} else {
				err = inValue(valueKind.Check(value))
			}
			if err != nil {
				return record.Block{}, fmt.Errorf("%v: %w", block.At(len(block.Data)-len(data)), err)
			}
			data = rest
		}
		return block, err
	})
}

// crReader turns CRLF and a lone CR into LF.
type crReader struct {
	stream  io.Reader
	afterCR bool // the last read ended in a CR, so a first LF is its other half
}

func (r *crReader) Read(p []byte) (int, error) {
	n, err := r.stream.Read(p)
	rest, done := p[:n], 0
	if !r.afterCR && bytes.IndexByte(rest, '\r') < 0 {
		return n, err
	}
	for len(rest) > 0 {
		if r.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		size := bytes.IndexByte(rest, '\r') + 1
		if r.afterCR = size > 0; r.afterCR {
			rest[size-1] = '\n'
		} else {
			size = len(rest)
		}
		done += copy(p[done:], rest[:size])
		rest = rest[size:]
	}
	return done, err
}
