package reducer

import (
	"errors"
	"fmt"

	"pipemr/internal/aggregate"
	"pipemr/internal/record"
	"pipemr/internal/writable"
)

// batchSize is how many records go through each column together.
const batchSize = 256

// batcher cuts blocks into batches for a table.
type batcher struct {
	keys               *keys
	table              *aggregate.Table
	keyKind, valueKind writable.Kind
	hasHeader          bool

	framed [][]byte // the batch, as it is in the block
	space  [batchSize][]byte
	ids    [batchSize]uint32
	// names are the keys, and rests what follows them: nil in a line of one field.
	// With encoded keys there are only rests, which are whole lines.
	names, rests [batchSize][]byte
	repeats      []aggregate.Repeat
	rendered     []byte
}

func newBatcher(r *reduction, plan aggregate.Plan) *batcher {
	b := &batcher{keys: r.keys, table: aggregate.NewTable(plan), hasHeader: r.Header}
	b.keyKind, b.valueKind = r.Format.Kinds()
	return b
}

// fill takes a batch off a block's data.
func (b *batcher) fill(data []byte) (rest []byte) {
	k, n := b.keys, 0
	if k.framing == record.Pairs {
		n, data = record.Pairs.Split(data, b.space[:])
		for i, pair := range b.space[:n] {
			b.names[i], b.rests[i], _ = record.CutPair(pair)
		}
		b.framed = b.space[:n]
		return data
	}
	separator := k.separator[0]
	lines, data := k.framing.Split(data, b.space[:])
	for i, framed := range b.space[:lines] {
		if k.isBlank(framed) {
			continue
		}
		if n < i {
			b.space[n] = framed
		}
		line := k.trim(framed[:len(framed)-1])
		if !k.firstField {
			b.rests[n] = line
		} else if end := record.FieldEnd(line, separator); end < len(line) {
			b.names[n], b.rests[n] = line[:end], line[end+1:]
		} else {
			b.names[n], b.rests[n] = line, nil
		}
		n++
	}
	b.framed = b.space[:n]
	return data
}

// render replaces binary payloads by their text.
func (b *batcher) render(kind writable.Kind, payloads [][]byte) {
	if kind.IsBare() {
		return
	}
	for i, payload := range payloads {
		start := len(b.rendered)
		b.rendered = kind.AppendText(b.rendered, payload)
		payloads[i] = b.rendered[start:]
	}
}

// commit gives the table the batch, whose ids are set.
func (b *batcher) commit(block record.Block) error {
	n := len(b.framed)
	b.rendered = append(b.rendered[:0], 0) // so that no rendering is nil
	b.render(b.keyKind, b.names[:n])
	b.render(b.valueKind, b.rests[:n])
	err := b.table.Add(aggregate.Batch{IDs: b.ids[:n], Keys: b.names[:n], Records: b.rests[:n], Repeats: b.repeats})
	bad, ok := errors.AsType[aggregate.BadRecord](err)
	if !ok {
		return err
	}
	at := block.At(cap(block.Data) - cap(b.framed[bad.Index]))
	if at.Record == 1 && !at.Binary && !b.hasHeader && bad.NoNumber() {
		return fmt.Errorf("%v: %w; if the line holds titles, pass --header", at, err)
	}
	return fmt.Errorf("%v: %w", at, err)
}
