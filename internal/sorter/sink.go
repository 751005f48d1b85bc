package sorter

import (
	"bytes"

	"pipemr/internal/ordered"
	"pipemr/internal/record"
)

// A sink receives sorted items, from one writer for each worker.
type sink interface {
	// newWriter returns a writer that holds about limit bytes before it waits for its turn.
	newWriter(limit int) writer
}

// A writer takes the items of one key range after another.
type writer interface {
	begin(turn ordered.Turn)
	add(items []item) error
	flush() error
}

// newOutput has room for limit bytes and what usually passes it. Only what is used is touched.
func newOutput(limit int) []byte { return make([]byte, 0, limit+2*pageSize) }

// recordSink turns items back into records: it is where a sort ends.
type recordSink struct {
	layout layout
	emit   func(record.Block) error

	// For Unique, the identity of the last record emitted, if there was one.
	last    []byte
	started bool
}

func (s *recordSink) newWriter(limit int) writer {
	return &recordWriter{sink: s, layout: s.layout, limit: limit, out: newOutput(limit)}
}

type recordWriter struct {
	sink *recordSink
	layout
	limit int
	turn  ordered.Turn

	out     []byte
	records int
	scratch [2][]byte

	first, last []byte // for Unique, the identities of the records at both ends of out
}

func (w *recordWriter) begin(turn ordered.Turn) { w.turn = turn }

func (w *recordWriter) add(items []item) error {
	plain, terminator := w.plain(), w.framing.Terminator()
	for _, it := range items {
		if w.unique {
			if it.repeats = 1; w.duplicate(w.identity(it.bytes)) {
				continue
			}
		}
		for left := int(it.repeats); left > 0; {
			start := len(w.out)
			if plain {
				w.out = append(append(w.out, it.bytes...), terminator)
			} else {
				w.out = w.appendRecord(w.out, it.bytes, &w.scratch)
			}
			more := 0
			if left > 1 {
				w.out, more = record.Repeat(w.out, len(w.out)-start, left-1, w.limit)
			}
			w.records += 1 + more
			left -= 1 + more
			if len(w.out) >= w.limit {
				if err := w.flush(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (w *recordWriter) duplicate(identity []byte) bool {
	if w.records == 0 {
		w.first = append(w.first[:0], identity...)
	} else if bytes.Equal(identity, w.last) {
		return true
	}
	w.last = append(w.last[:0], identity...)
	return false
}

func (w *recordWriter) flush() error {
	if w.records == 0 {
		return nil
	}
	block := record.Block{Data: w.out, Framing: w.framing, Records: w.records, Start: record.Position{Name: "sorted input"}}
	w.out, w.records = w.out[:0], 0
	if err := w.turn.Wait(); err != nil {
		return err
	}
	if s := w.sink; w.unique {
		if s.started && bytes.Equal(s.last, w.first) { // equal keys may span two ranges
			block.Data = block.Data[w.framing.Len(block.Data):]
			if block.Records--; block.Records == 0 {
				return nil
			}
		}
		s.last, s.started = append(s.last[:0], w.last...), true
	}
	return w.sink.emit(block)
}
