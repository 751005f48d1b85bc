package pack

import (
	"bufio"
	"io"

	"pipemr/internal/record"
	"pipemr/internal/stats"
)

// Writer writes a pack from start to end, without seeking.
type Writer struct {
	out     *bufio.Writer
	label   label
	size    int64
	blocks  uint32
	extents [][]byte // for each partition, encoded
	totals  []stats.Partition
}

// NewWriter starts a pack of up to MaxPartitions partitions.
func NewWriter(w io.Writer, partitions int, framing record.Framing) *Writer {
	p := &Writer{
		out:     bufio.NewWriterSize(w, 64<<10),
		label:   label{framing: framing, partitions: partitions},
		extents: make([][]byte, partitions),
		totals:  make([]stats.Partition, partitions),
	}
	_ = p.write(p.label.encode()) // it fits the buffer
	return p
}

// Write writes to w the whole pack that fill fills.
func Write(w io.Writer, partitions int, framing record.Framing, fill func(*Writer) error) error {
	p := NewWriter(w, partitions, framing)
	if err := fill(p); err != nil {
		return err
	}
	return p.Close()
}

// WriteBlock adds a block, which may carry Repeats, to a partition.
func (w *Writer) WriteBlock(part int, block record.Block) error {
	if len(block.Data) == 0 {
		return nil
	}
	repeats := make([]byte, 0, 4*len(block.Repeats))
	for _, n := range block.Repeats {
		repeats = order.AppendUint32(repeats, n)
	}
	h := header{uint32(part), uint32(block.Records), uint32(len(block.Data)), uint32(len(repeats))}
	w.extents[part] = order.AppendUint32(order.AppendUint64(w.extents[part], uint64(w.size)), uint32(h.payloadSize()))
	records, bytes := block.Total()
	w.totals[part].Records += int64(records)
	w.totals[part].Bytes += int64(bytes)
	w.blocks++
	return w.write(h.encode(block.Data, repeats), block.Data, repeats)
}

// Partitions gives the size of each partition so far.
func (w *Writer) Partitions() []stats.Partition { return w.totals }

// Close writes the index. It does not close the underlying writer.
func (w *Writer) Close() error {
	// A bufio.Writer remembers its first error, so Flush reports for all of these.
	_ = w.write(header{part: endOfBlocks, records: w.blocks}.encode())
	at := w.size
	_ = w.write(w.extents...)
	for part, extents := range w.extents {
		entry := order.AppendUint64(make([]byte, 0, entrySize), uint64(at))
		entry = order.AppendUint32(entry, uint32(len(extents)/extentSize))
		entry = order.AppendUint64(entry, uint64(w.totals[part].Records))
		entry = order.AppendUint64(entry, uint64(w.totals[part].Bytes))
		_ = w.write(order.AppendUint32(entry, checksum(entry)))
		at += int64(len(extents))
	}
	w.label.size = w.size + labelSize
	_ = w.write(w.label.encode())
	return w.out.Flush()
}

func (w *Writer) write(parts ...[]byte) error {
	for _, part := range parts {
		w.size += int64(len(part))
		if _, err := w.out.Write(part); err != nil {
			return err
		}
	}
	return nil
}
