package aggregate

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"pipemr/internal/sorter"
	"pipemr/internal/writable"
)

type hadoopFunction int

const (
	longSum hadoopFunction = iota
	longMax
	longMin
	doubleSum
	stringMax
	stringMin
	uniqueCount
	histogram
)

var hadoopNames = [...]string{"LongValueSum", "LongValueMax", "LongValueMin", "DoubleValueSum",
	"StringValueMax", "StringValueMin", "UniqValueCount", "ValueHistogram"}

// Hadoop computes Hadoop's aggregate functions, one group at a time: Begin, Add
// for each value, then Result or Combined. It must be freed.
type Hadoop struct {
	maxUnique int64
	function  hadoopFunction
	empty     bool
	integer   int64
	real      float64
	text      []byte
	items     bag
}

// NewHadoop returns a Hadoop whose UniqValueCount stops at maxUnique, if that is not 0.
func NewHadoop(maxUnique int64, room sorter.Config) *Hadoop {
	if maxUnique <= 0 {
		maxUnique = math.MaxInt64
	}
	return &Hadoop{maxUnique: maxUnique, items: bag{room: room}}
}

// Begin starts the group of a key Function:id, and returns the id.
func (h *Hadoop) Begin(key []byte) (id []byte, err error) {
	name, id, found := bytes.Cut(key, []byte(":"))
	if !found {
		return nil, fmt.Errorf("the key %.100q names no function; aggregate needs keys such as LongValueSum:word", key)
	}
	if string(name) != hadoopNames[h.function] {
		i := slices.IndexFunc(hadoopNames[:], func(known string) bool { return strings.EqualFold(known, string(name)) })
		if i < 0 {
			return nil, fmt.Errorf("the key %.100q names an unknown function; aggregate has %s", key, strings.Join(hadoopNames[:], ", "))
		}
		h.function = hadoopFunction(i)
	}
	h.empty, h.integer, h.real = true, 0, 0
	return id, nil
}

// Add takes a value that occurs so many times in a row.
func (h *Hadoop) Add(value []byte, times int64) error {
	first := h.empty
	h.empty = false
	switch h.function {
	case longSum, longMax, longMin:
		n, err := ParseLong(value)
		if h.function == longSum {
			h.integer += n * times
		} else if first || (n > h.integer) == (h.function == longMax) {
			h.integer = n
		}
		return err
	case doubleSum:
		x, err := parseDouble(value)
		for range times { // a product would round differently
			h.real += x
		}
		return err
	case stringMax, stringMin:
		if first || (writable.CompareUTF16(value, h.text) > 0) == (h.function == stringMax) {
			h.text = append(h.text[:0], value...)
		}
		return nil
	case histogram:
		if tab := bytes.LastIndexByte(value, '\t'); tab >= 0 {
			count, err := ParseLong(value[tab+1:])
			if err != nil {
				return err
			}
			value, times = value[:tab], times*count
		}
	}
	return h.items.add(nil, value, times)
}

// ParseLong reads a signed 64-bit integer as Java does.
func ParseLong(text []byte) (int64, error) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the value %.100q is not a 64-bit integer", text)
	}
	return n, nil
}

// parseDouble reads a number as Java does, which allows blanks around it and a type suffix.
func parseDouble(value []byte) (float64, error) {
	text := string(bytes.TrimFunc(value, func(r rune) bool { return r <= ' ' }))
	switch text {
	case "NaN", "+NaN", "-NaN":
		return math.NaN(), nil
	case "Infinity", "+Infinity", "-Infinity":
		return strconv.ParseFloat(text, 64)
	}
	if last := len(text) - 1; last > 0 && strings.IndexByte("fFdD", text[last]) >= 0 {
		text = text[:last]
	}
	x, err := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrRange) || err == nil && x-x == 0 && !strings.Contains(text, "_") {
		return x, nil
	}
	return 0, fmt.Errorf("the value %.100q is not a number", value)
}

// Result ends the group and appends its result.
func (h *Hadoop) Result(dst []byte) ([]byte, error) {
	switch h.function {
	case doubleSum:
		return writable.AppendDouble(dst, h.real), nil
	case stringMax, stringMin:
		return append(dst, h.text...), nil
	case histogram:
		return h.appendHistogram(dst)
	case uniqueCount:
		if err := h.items.drain(func([]byte, int64) error { h.integer++; return nil }); err != nil {
			return nil, err
		}
		h.integer = min(h.integer, h.maxUnique)
	}
	return strconv.AppendInt(dst, h.integer, 10), nil
}

// Combined ends the group and yields values that stand for all that were added.
// It may use *scratch.
func (h *Hadoop) Combined(scratch *[]byte, use func(value []byte) error) (err error) {
	switch h.function {
	case uniqueCount:
		return h.items.drain(func(item []byte, _ int64) error {
			if h.integer++; h.integer > h.maxUnique {
				return nil
			}
			return use(item)
		})
	case histogram:
		return h.items.drain(func(item []byte, total int64) error {
			*scratch = strconv.AppendInt(append(append((*scratch)[:0], item...), '\t'), total, 10)
			return use(*scratch)
		})
	}
	if *scratch, err = h.Result((*scratch)[:0]); err != nil {
		return err
	}
	return use(*scratch)
}

// appendHistogram writes the number of items, then the least, median and greatest
// of their totals, and the totals' mean and standard deviation.
func (h *Hadoop) appendHistogram(dst []byte) ([]byte, error) {
	var items, sum int64
	frequency := make(map[int64]int64) // far smaller than a list of all totals
	err := h.items.drain(func(_ []byte, total int64) error {
		items, sum = items+1, sum+total
		frequency[total]++
		return nil
	})
	if err != nil {
		return nil, err
	}
	totals := slices.Sorted(maps.Keys(frequency))
	mean, squares := float64(sum)/float64(items), 0.0
	var median, seen int64
	for _, total := range totals {
		if seen <= items/2 {
			median = total
		}
		seen += frequency[total]
		for range frequency[total] {
			squares += float64((float64(total) - mean) * (float64(total) - mean)) // the conversion forbids a fused multiply-add
		}
	}
	for _, n := range []int64{items, totals[0], median, totals[len(totals)-1]} {
		dst = append(strconv.AppendInt(dst, n, 10), '\t')
	}
	dst = append(writable.AppendDouble(dst, mean), '\t')
	return writable.AppendDouble(dst, math.Sqrt(squares/float64(items))), nil
}

// Free returns memory and temporary files.
func (h *Hadoop) Free() { h.items.free() }
