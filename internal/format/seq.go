package format

import (
	"bytes"
	"io"

	"pipemr/internal/record"
	"pipemr/internal/seqfile"
	"pipemr/internal/writable"
)

// SeqProbeSize is how many bytes IsSeq needs.
const SeqProbeSize = len(seqfile.Magic)

// IsSeq reports whether a file that starts with these bytes is a SequenceFile.
func IsSeq(start []byte) bool { return bytes.HasPrefix(start, []byte(seqfile.Magic)) }

// NewSeqRange is NewSource for a byte range of a SequenceFile. Ranges that tile the
// file yield each record once, wherever they are cut. An empty range reads only the header.
func NewSeqRange(file io.ReaderAt, name string, start, length int64, spec Spec, maxRecord int) (record.Source, Spec, error) {
	reader, err := seqfile.NewRangeReader(file, start, length, spec.seqOptions(name, maxRecord))
	return seqSource(reader, spec, err)
}

func (s Spec) seqOptions(name string, maxRecord int) seqfile.ReadOptions {
	asBytes := optionalKind{writable.Bytes, true}
	return seqfile.ReadOptions{Name: name, MaxRecord: maxRecord, Opaque: [2]bool{s.key == asBytes, s.value == asBytes}}
}

// seqSource yields the pairs of reader as the kinds that spec asks for, if any.
func seqSource(reader *seqfile.Reader, spec Spec, err error) (record.Source, Spec, error) {
	if err != nil {
		return nil, spec, err
	}
	if !spec.AsText {
		spec = spec.WithKinds(spec.key.or(reader.Key), spec.value.or(reader.Value))
	}
	if spec.Locate {
		spec.file = reader
	}
	held := Pairs(reader.Key, reader.Value)
	held.file = reader
	wanted := Pairs(spec.Kinds())
	wanted.Render, wanted.Exact = spec.AsText, true
	converter := NewConverter(held, wanted)
	if converter.Identity() {
		return reader, spec, nil
	}
	var stored []byte
	return record.SourceFunc(func(buf []byte) (record.Block, error) {
		block, err := reader.Next(stored)
		if err == nil {
			stored = block.Data
			block.Data, err = converter.Append(buf[:0], block)
		}
		return block, err
	}), spec, nil
}
