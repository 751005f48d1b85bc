// Package partition divides records among parts: by a hash of the key, by key
// range, in turn, or a part for each key. Records keep their order within a part,
// and the parts do not depend on the number of workers.
package partition

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"sort"
	"sync"

	"pipemr/internal/key"
	"pipemr/internal/record"
	"pipemr/internal/tally"
	"pipemr/internal/writable"
)

// A Rule sets parts[i] to the part of the record whose line, or pair's key, is
// texts[i]. The first of them is record number first, counted from 0. Several
// workers call it at once, each with scratch space of its own.
type Rule func(texts [][]byte, first int64, parts []uint32, scratch *[]byte) error

// Keys says what the key of a record is.
type Keys struct {
	Options key.Options
	Framing record.Framing
	Kind    writable.Kind // of a pair's key
}

// whole reports whether all of a pair's key is the key.
func (k Keys) whole() bool { return k.Framing == record.Pairs && !k.Options.Given() }

func (k Keys) selector() (*key.Selector, error) {
	if !k.whole() && !k.Kind.IsBare() {
		return nil, errors.New("these keys are not text, so they have no fields; leave out the key flags")
	}
	return key.NewSelector(k.Options)
}

// ByHash is Hadoop's rule for n reducers.
func ByHash(keys Keys, n int) (Rule, error) {
	selector, err := keys.selector()
	if err != nil {
		return nil, err
	}
	whole, kind := keys.whole(), keys.Kind
	// Lemire's remainder by multiplication; a division would cost more than the hash of a word.
	inverse := math.MaxUint64/uint64(n) + 1
	return func(texts [][]byte, _ int64, parts []uint32, scratch *[]byte) error {
		for i, text := range texts {
			var hash int32
			if whole {
				hash = kind.Hash(text)
			} else {
				hash = selector.Hash(scratch, text)
			}
			part, _ := bits.Mul64(inverse*uint64(hash&math.MaxInt32), uint64(n))
			parts[i] = uint32(part)
		}
		return nil
	}, nil
}

// RoundRobin deals records to n parts in turn.
func RoundRobin(n int) Rule {
	return func(_ [][]byte, first int64, parts []uint32, _ *[]byte) error {
		part := uint32(first % int64(n))
		for i := range parts {
			parts[i] = part
			if part++; part == uint32(n) {
				part = 0
			}
		}
		return nil
	}
}

// byBounds puts a record in the part whose number is the count of bounds at or below its key.
func byBounds(order order, bounds [][]byte) Rule {
	return func(texts [][]byte, _ int64, parts []uint32, scratch *[]byte) error {
		for i, text := range texts {
			text = order.comparable(scratch, text)
			parts[i] = uint32(sort.Search(len(bounds), func(b int) bool { return bytes.Compare(bounds[b], text) > 0 }))
		}
		return nil
	}
}

// KeyNames numbers the keys that ByKey has seen.
type KeyNames struct {
	mu    sync.Mutex
	table tally.Table
}

// ByKey gives each key a part of its own. A line's byte order mark and the CR of
// its CRLF are no part of its key, though they stay in the line.
func ByKey(keys Keys) (Rule, *KeyNames, error) {
	selector, err := keys.selector()
	if err != nil {
		return nil, nil, err
	}
	names := &KeyNames{}
	return func(texts [][]byte, _ int64, parts []uint32, scratch *[]byte) error {
		all := (*scratch)[:0]
		var joined []byte
		for i, text := range texts {
			start := len(all)
			if keys.Framing == record.Lines {
				text = bytes.TrimSuffix(bytes.TrimPrefix(text, []byte(record.MarkUTF8)), []byte("\r"))
			}
			switch {
			case !keys.whole():
				all = append(all, selector.Key(&joined, text)...)
			case keys.Kind.IsBare():
				all = append(all, text...)
			default:
				all = keys.Kind.AppendText(all, text)
			}
			texts[i] = all[start:]
		}
		*scratch = all
		names.mu.Lock()
		defer names.mu.Unlock()
		return names.table.Lookup(texts, parts)
	}, names, nil
}

// FileName is the name of the file for a part.
func (n *KeyNames) FileName(part int) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return fileName(n.table.Key(part))
}
