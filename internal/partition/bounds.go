package partition

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"pipemr/internal/key"
	"pipemr/internal/pack"
	"pipemr/internal/record"
	"pipemr/internal/sorter"
	"pipemr/internal/writable"
)

// order is the order of keys that range partitions follow: that of extsort with the same flags.
type order struct {
	encode func(dst, text []byte) []byte // nil if lines or keys compare as they are
	lines  bool
}

func newOrder(keys Keys) (order, error) {
	o := order{lines: keys.Framing != record.Pairs}
	if !keys.Options.Given() && keys.Kind.BytewiseOrder() {
		return o, nil
	}
	defaults := key.FirstField
	if keys.whole() {
		defaults = key.WholeLine
	}
	var cfg sorter.Config
	err := cfg.SetKey(keys.Options, defaults, keys.Kind)
	o.encode = cfg.Key
	return o, err
}

func (o order) comparable(scratch *[]byte, text []byte) []byte {
	if o.encode == nil {
		return text
	}
	*scratch = o.encode((*scratch)[:0], text)
	return *scratch
}

// bound is a copy of the key of text, fit to compare other records with.
func (o order) bound(text []byte) []byte {
	var scratch []byte
	text = o.comparable(&scratch, text)
	if o.encode == nil && o.lines {
		// Whole lines are compared with this bound. With no tab or lower byte in it, lines
		// of one key fall on one side, and so the parts suit both key order and line order.
		if end := slices.IndexFunc(text, func(c byte) bool { return c <= '\t' }); end >= 0 {
			text = text[:end]
		}
	}
	return bytes.Clone(text)
}

// ByBounds reads n-1 ascending keys from src, and divides records at them, as
// Hadoop's TotalOrderPartitioner does.
func ByBounds(keys Keys, src record.Source, kind writable.Kind, name string, n int) (Rule, error) {
	if kind != keys.Kind && (!kind.IsBare() || !keys.Kind.IsBare()) {
		return nil, fmt.Errorf("%s holds keys of the kind %v, but the records have %v", name, kind, keys.Kind)
	}
	order, err := newOrder(keys)
	if err != nil {
		return nil, err
	}
	var bounds [][]byte
	err = record.Each(src, func(block record.Block) error {
		for rest := block.Data; len(rest) > 0; {
			at := len(block.Data) - len(rest)
			var text []byte
			text, rest = block.Framing.CutKeyed(rest)
			bound := order.bound(text)
			if len(bounds) > 0 && bytes.Compare(bounds[len(bounds)-1], bound) >= 0 {
				return fmt.Errorf("%v: the bound %q is not above the one before it; bounds must ascend", block.At(at), text)
			}
			bounds = append(bounds, bound)
		}
		return nil
	})
	if err == nil && len(bounds) != n-1 {
		err = fmt.Errorf("%s holds %d bounds, but %d parts need %d", name, len(bounds), n, n-1)
	}
	return byBounds(order, bounds), err
}

// maxSampledKey is as much of a key as a sample keeps. Any string will do for a bound.
const maxSampledKey = 512

// BySample reads all of src, and divides records at bounds that give n parts of
// about equal numbers. The sample depends only on the records and their order.
func BySample(keys Keys, src record.Source, n int) (Rule, error) {
	order, err := newOrder(keys)
	if err != nil {
		return nil, err
	}
	type sampled struct {
		lot   uint64
		bound []byte
	}
	var (
		sample  []sampled
		size    = min(max(1000*n, 20_000), 200_000) + n
		highest = uint64(math.MaxUint64) // lot that is drawn
		lot     uint64
	)
	err = record.Each(src, func(block record.Block) error {
		for rest := block.Data; len(rest) > 0; {
			var text []byte
			text, rest = block.Framing.CutKeyed(rest)
			// Steps of the golden ratio spread evenly over any period that the data has.
			if lot += 0x9e3779b97f4a7c15; lot > highest {
				continue
			}
			bound := order.bound(text)
			if len(bound) > maxSampledKey {
				bound = bytes.Clone(bound[:maxSampledKey])
			}
			if sample = append(sample, sampled{lot, bound}); len(sample) > size {
				highest /= 2
				sample = slices.DeleteFunc(sample, func(s sampled) bool { return s.lot > highest })
			}
		}
		return nil
	})
	slices.SortFunc(sample, func(a, b sampled) int { return bytes.Compare(a.bound, b.bound) })
	var bounds [][]byte
	for part := 1; part < n && len(sample) > 0; part++ {
		bounds = append(bounds, sample[len(sample)*part/n].bound)
	}
	return byBounds(order, bounds), err
}

// DistributeSampled is BySample and then Distribute, for input that can be read
// only once: it waits in a temporary file in dir meanwhile.
func DistributeSampled(src record.Source, sink Sink, keys Keys, dir string, cfg Config) error {
	kept, err := pack.NewTemp(dir, 1, keys.Framing, func(w *pack.Writer) (err error) {
		cfg.Rule, err = BySample(keys, record.SourceFunc(func(buf []byte) (record.Block, error) {
			block, err := src.Next(buf)
			if err == nil {
				err = w.WriteBlock(0, block)
			}
			return block, err
		}), cfg.Parts)
		return err
	})
	if err != nil {
		return err
	}
	defer kept.Close()
	again, err := kept.Part(0)
	if err != nil {
		return err
	}
	return Distribute(again, sink, cfg)
}
