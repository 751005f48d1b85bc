package seqfile

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"io"

	"pipemr/internal/compress"
	"pipemr/internal/record"
	"pipemr/internal/writable"
)

const (
	syncInterval     = 102400
	defaultBlockSize = 1_000_000
)

// Writer makes a file whose bytes depend only on its header and its pairs.
type Writer struct {
	sections    *compress.ChunkWriter
	sectionSize int
	filled      int
}

// NewWriter starts a file. A nil Codec is deflate where the mode needs one, and a
// blockSize of 0 is Hadoop's default.
func NewWriter(stream io.Writer, header Header, blockSize int) *Writer {
	if header.Mode == Auto {
		if header.Mode = None; header.Codec != nil {
			header.Mode = Block
		}
	}
	header.Codec = cmp.Or(header.Codec, compress.Deflate)
	w := &Writer{sectionSize: syncInterval}
	if header.Mode == Block {
		w.sectionSize = cmp.Or(blockSize, defaultBlockSize)
	}
	w.sections = compress.NewChunkWriter(&sectionSink{stream: stream, header: header}, header.newSectionPacker)
	return w
}

// WritePairs adds the pairs in a block's data.
func (w *Writer) WritePairs(pairs []byte) error {
	for len(pairs) > 0 {
		size := 0
		for size < len(pairs) && w.filled+size < w.sectionSize {
			size += record.Pairs.Len(pairs[size:])
		}
		if _, err := w.sections.Write(pairs[:size]); err != nil {
			return err
		}
		if pairs, w.filled = pairs[size:], w.filled+size; w.filled >= w.sectionSize {
			w.sections.Cut()
			w.filled = 0
		}
	}
	return nil
}

// Close ends the file. It does not close the stream.
func (w *Writer) Close() error { return w.sections.Close() }

// sectionSink gets each packed section in one Write, and puts before it what is due.
type sectionSink struct {
	stream io.Writer
	header Header
	sync   []byte
}

func (s *sectionSink) Write(section []byte) (int, error) {
	lead := s.sync
	if s.sync == nil {
		// Hadoop draws the marker at random. A hash of the first section repeats from
		// run to run, yet differs from the marker of a file that is stored as a value.
		hash := fnv.New128a()
		hash.Write(section)
		s.sync = hash.Sum([]byte(syncEscape))
		lead = hash.Sum(s.header.appendTo(nil))
		if s.header.Mode == Block && len(section) > 0 {
			lead = append(lead, s.sync...)
		}
	}
	if _, err := s.stream.Write(lead); err != nil {
		return 0, err
	}
	return s.stream.Write(section)
}

// newSectionPacker returns what turns pairs into a section, less its sync entry.
func (h Header) newSectionPacker() compress.Packer {
	p := &sectionPacker{Header: h}
	if h.Mode != None {
		p.pack = h.Codec.NewPacker()
	}
	if h.Mode == Block {
		return p.appendBlock
	}
	return p.appendRecords
}

type sectionPacker struct {
	Header
	pack    compress.Packer
	buffers [blockBuffers][]byte
	scratch []byte
}

func (p *sectionPacker) appendRecords(dst, pairs []byte) []byte {
	for len(pairs) > 0 {
		var key, value []byte
		key, value, pairs = record.CutPair(pairs)
		body := len(dst) + recordHead
		dst = p.Key.AppendSerialized(append(dst, make([]byte, recordHead)...), key)
		binary.BigEndian.PutUint32(dst[body-4:], uint32(len(dst)-body))
		if p.pack == nil {
			dst = p.Value.AppendSerialized(dst, value)
		} else {
			p.scratch = p.Value.AppendSerialized(p.scratch[:0], value)
			dst = p.pack(dst, p.scratch)
		}
		binary.BigEndian.PutUint32(dst[body-recordHead:], uint32(len(dst)-body))
	}
	return dst
}

func (p *sectionPacker) appendBlock(dst, pairs []byte) []byte {
	if len(pairs) == 0 {
		return dst
	}
	add := func(column int, kind writable.Kind, payload []byte) {
		lengths, data := &p.buffers[column], &p.buffers[column+1]
		before := len(*data)
		*data = kind.AppendSerialized(*data, payload)
		*lengths = writable.AppendVInt(*lengths, int64(len(*data)-before))
	}
	var count int64
	for ; len(pairs) > 0; count++ {
		var key, value []byte
		key, value, pairs = record.CutPair(pairs)
		add(0, p.Key, key)
		add(2, p.Value, value)
	}
	dst = writable.AppendVInt(dst, count)
	for i, buffer := range p.buffers {
		p.scratch = p.pack(p.scratch[:0], buffer)
		dst, p.buffers[i] = writable.Text.AppendSerialized(dst, p.scratch), buffer[:0]
	}
	return dst
}
