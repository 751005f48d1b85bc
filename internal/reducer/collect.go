package reducer

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"pipemr/internal/format"
	"pipemr/internal/record"
)

// Collect makes one record of each group: the key, then the other fields of each
// record. That record has to fit in memory, unless it is a line that may go in pieces.
type Collect struct {
	// InPieces lets an emitted block end inside a line, for output that is only copied.
	InPieces bool
}

// Output implements Mode.
func (Collect) Output(input format.Spec) format.Spec { return withTextValues(input) }

func (c Collect) reduce(_ context.Context, r *reduction, emit Emit) error {
	src, err := r.groups()
	if err != nil {
		return err
	}
	k, out := r.keys, newOutput(r.keys.framing, emit)
	var scratch []byte
	if line := r.titles.Block().Data; line != nil {
		line = line[:len(line)-1]
		out.Data = append(out.Data, k.name(&scratch, line)...)
		out.Data, out.Records = append(k.appendValues(out.Data, k.trim(line)), k.framing.Terminator()), 1
	}
	if src == nil {
		return out.flush()
	} else if k.framing == record.Pairs {
		return r.collectPairs(src, out)
	}

	groups, open := cursor{keys: k}, false
	end := func() error {
		if !open {
			return nil
		}
		out.Data = append(out.Data, k.framing.Terminator())
		return out.added()
	}
	err = record.Each(src, func(block record.Block) error {
		for data := block.Data; len(data) > 0; {
			size := k.framing.Len(data)
			if !k.isBlank(data) {
				if !groups.continues(data) && groups.advance(data) {
					if err := end(); err != nil {
						return err
					}
					out.Data, open = append(out.Data, k.name(&scratch, groups.now.text)...), true
				}
				if line := k.trim(data[:size-1]); k.firstField {
					out.Data = append(out.Data, line[len(groups.now.identity):]...)
				} else {
					out.Data = k.appendValues(out.Data, line)
				}
			}
			data = data[size:]
		}
		if c.InPieces && len(out.Data) >= record.BlockSize {
			return out.flush()
		}
		return nil
	})
	if err != nil {
		return err
	} else if err := end(); err != nil {
		return err
	}
	return out.flush()
}

// appendValues appends the fields that the key does not show, each after a separator.
func (k *keys) appendValues(dst, line []byte) []byte {
	field := 0
	for value := range bytes.SplitSeq(line, k.separator) {
		if !k.selector.Covers(field) {
			dst = append(append(dst, k.separator...), value...)
		}
		field++
	}
	return dst
}

func (r *reduction) collectPairs(src record.Source, out *output) error {
	_, kind := r.Format.Kinds()
	var valueStart int
	var name []byte
	first := true
	return foldPairs(src, out, fold{
		begin: func(key []byte) error {
			out.Data = record.AppendPair(out.Data, key, nil)
			valueStart, first, name = len(out.Data), true, key
			return nil
		},
		add: func(value []byte, times int64) error {
			for range times {
				if !first {
					out.Data = append(out.Data, r.keys.separator...)
				}
				if first = false; kind.IsBare() {
					out.Data = append(out.Data, value...)
				} else {
					out.Data = kind.AppendText(out.Data, value)
				}
			}
			if len(out.Data)-valueStart > math.MaxInt32 {
				return fmt.Errorf("the values of key %s are over 2 GiB, the most that a pair holds; use a command instead of --collect", r.keys.quote(name))
			}
			return nil
		},
		end: func() error {
			binary.BigEndian.PutUint32(out.Data[valueStart-4:], uint32(len(out.Data)-valueStart))
			return out.added()
		},
	})
}
