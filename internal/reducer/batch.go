package reducer

import (
	"errors"
	"fmt"
	"slices"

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

	framed   [][]byte // the batch, as it is in the block
	space    [batchSize][]byte
	ids      [batchSize]uint32
	names    [batchSize][]byte
	rests    [batchSize][]byte
	rendered []byte
}

func newBatcher(r *reduction, plan aggregate.Plan) *batcher {
	b := &batcher{keys: r.keys, table: aggregate.NewTable(plan), hasHeader: r.Header}
	b.keyKind, b.valueKind = r.Format.Kinds()
	return b
}

// each calls use with framed set to each batch of the block.
func (b *batcher) each(block record.Block, use func() error) error {
	for data := block.Data; len(data) > 0; {
		var n int
		n, data = block.Framing.Split(data, b.space[:])
		b.framed = b.space[:n]
		if b.keys.skipBlank && block.Framing != record.Pairs {
			b.framed = slices.DeleteFunc(b.framed, func(line []byte) bool { return len(line) <= 2 && b.keys.isBlank(line) })
		}
		if err := use(); err != nil {
			return err
		}
	}
	return nil
}

// cut sets names and rests.
func (b *batcher) cut() {
	if b.keys.encoded() {
		for i, line := range b.framed {
			b.rests[i] = b.keys.trim(line[:len(line)-1])
		}
		return
	}
	for i, framed := range b.framed {
		b.names[i], b.rests[i] = b.keys.split(framed)
	}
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

// commit gives the table a part of the batch, whose ids are set.
func (b *batcher) commit(block record.Block, from, to int) error {
	b.rendered = append(b.rendered[:0], 0) // so that no rendering is nil
	b.render(b.keyKind, b.names[from:to])
	b.render(b.valueKind, b.rests[from:to])
	err := b.table.Add(aggregate.Batch{IDs: b.ids[from:to], Keys: b.names[from:to], Records: b.rests[from:to]})
	bad, ok := errors.AsType[aggregate.BadRecord](err)
	if !ok {
		return err
	}
	at := block.At(cap(block.Data) - cap(b.framed[from+bad.Index]))
	if at.Record == 1 && !at.Binary && !b.hasHeader && bad.NoNumber() {
		return fmt.Errorf("%v: %w; if the line holds titles, pass --header", at, err)
	}
	return fmt.Errorf("%v: %w", at, err)
}
