package sorter

import (
	"errors"
	"sync"

	"pipemr/internal/limits"
	"pipemr/internal/ordered"
)

// mostBranches keeps the last merge, which one core does, shallow.
const mostBranches = 8

// mergeBranched is a merge for feeds that cannot be cut at keys. Each worker merges
// some neighbouring feeds, and their results are merged in turn. That gives the
// order of a single merge even if the feeds are not sorted.
func mergeBranched(feeds []feed, workers, depth int, w writer) error {
	count := min(workers, len(feeds), mostBranches)
	if count < 2 {
		return new(loserTree).merge(feeds, depth, w)
	}
	for i := range feeds {
		var err error
		if feeds[i], err = primed(feeds[i]); err != nil {
			return err
		}
	}
	var running sync.WaitGroup
	defer running.Wait()
	unwanted := make(chan struct{})
	defer close(unwanted)
	results := make([]feed, count)
	for i := range results {
		b := newBranch(unwanted)
		running.Go(func() { b.merge(feeds[i*len(feeds)/count:(i+1)*len(feeds)/count], depth) })
		results[i] = b.next
	}
	return new(loserTree).merge(results, depth, w)
}

// primed reads the first batch of a feed now. Inputs must start in their order,
// since the first one's title line decides what the others drop.
func primed(rest feed) (feed, error) {
	first, err := rest()
	started := false
	return func() ([]item, error) {
		if started {
			return rest()
		}
		started = true
		return first, nil
	}, err
}

// A parcel is copies of items, on their way from one goroutine to another.
type parcel struct {
	data  []byte
	items []item
}

const (
	parcelBytes = 256 * limits.KiB
	parcelItems = 8 << 10
	parcels     = 4 // of each branch
)

// branch is the writer of one merge and a feed of another.
type branch struct {
	full, empty chan parcel
	unwanted    <-chan struct{}
	err         error // set before full is closed

	filling parcel
	lent    parcel // by next
}

var errUnwanted = errors.New("the merge has ended")

func newBranch(unwanted <-chan struct{}) *branch {
	b := &branch{full: make(chan parcel, parcels), empty: make(chan parcel, parcels), unwanted: unwanted}
	for range parcels - 2 { // beside filling and lent
		b.empty <- parcel{}
	}
	return b
}

func (b *branch) merge(feeds []feed, depth int) {
	b.err = new(loserTree).merge(feeds, depth, b)
	close(b.full)
}

func (*branch) begin(ordered.Turn) {}

func (b *branch) add(items []item) error {
	for _, it := range items {
		p := &b.filling
		if p.data == nil {
			p.data = newOutput(parcelBytes)
		}
		start := len(p.data)
		p.data = append(p.data, it.bytes...)
		if p.items = append(p.items, item{p.data[start:], it.repeats}); len(p.data) >= parcelBytes || len(p.items) == parcelItems {
			if err := b.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *branch) flush() error {
	if len(b.filling.items) == 0 {
		return nil
	}
	b.full <- b.filling
	select {
	case b.filling = <-b.empty:
		return nil
	case <-b.unwanted:
		return errUnwanted
	}
}

func (b *branch) next() ([]item, error) {
	if cap(b.lent.data) > 16*parcelBytes { // a huge record's room is not kept
		b.lent = parcel{}
	}
	b.empty <- parcel{b.lent.data[:0], b.lent.items[:0]}
	var open bool
	if b.lent, open = <-b.full; !open {
		return nil, b.err
	}
	return b.lent.items, nil
}
