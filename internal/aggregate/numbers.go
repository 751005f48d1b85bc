package aggregate

import (
	"math"
	"slices"

	"pipemr/internal/arena"
)

// numbers is a sum, mean, min or max. Most values and results fit a cell, which
// is small and holds no pointer; the others are decimals.
type numbers struct {
	adding         bool // for a sum or a mean
	mean, greatest bool
	groups         []cell
	wide           []decimal
	outside        int // memory of large numbers
	parsed         []cell
	warmth         int32 // keeps the loads that warm the cache from being optimised away
}

// cachedGroups is how many cells stay in the cache by themselves.
const cachedGroups = 1 << 13

// cell is units times 10^-scale, plus wide[rest-1] if rest is not 0.
type cell struct {
	units int64
	scale int32 // negative in a parsed value that is no short number
	rest  uint32
}

// parseShort reads -DIGITS.DIGITS of up to 18 bytes.
func parseShort(text []byte) cell {
	var c cell
	if len(text) == 0 || len(text) > wordDigits {
		return cell{scale: -1}
	}
	for i, digit := range text {
		switch {
		case digit-'0' <= 9:
			c.units = c.units*10 + int64(digit-'0')
		case i == len(text)-1:
			return cell{scale: -1}
		case digit == '.' && c.scale == 0:
			c.scale = int32(len(text) - 1 - i)
		case digit != '-' || i > 0:
			return cell{scale: -1}
		}
	}
	if text[0] == '-' {
		c.units = -c.units
	}
	return c
}

func (n *numbers) add(ids []uint32, values, _ [][]byte) (int, error) {
	// In a loop this plain, the processor waits for all the batch's cells at once.
	if groups := n.groups; len(groups) > cachedGroups {
		var warmth int32
		for _, id := range ids {
			warmth += groups[min(int(id), len(groups)-1)].scale
		}
		n.warmth = warmth
	}
	parsed := slices.Grow(n.parsed[:0], len(ids))[:len(ids)]
	n.parsed = parsed
	for i, text := range values[:len(ids)] {
		if len(text) == 1 && text[0]-'0' <= 9 {
			parsed[i] = cell{units: int64(text[0] - '0')}
		} else {
			parsed[i] = parseShort(text)
		}
	}
	for i := 0; ; i++ {
		if i += n.takeCells(ids[i:], parsed[i:]); i == len(ids) {
			return 0, nil
		}
		if int(ids[i]) == len(n.groups) && parsed[i].scale >= 0 {
			n.groups = push(n.groups, parsed[i])
		} else if err := n.take(int(ids[i]), parsed[i], values[i]); err != nil {
			return i, err
		}
	}
}

// takeCells takes values while they have the scale of their group and need no
// more than its cell. It returns how many it took.
func (n *numbers) takeCells(ids []uint32, values []cell) int {
	groups, adding, greatest := n.groups, n.adding, n.greatest
	values = values[:len(ids)]
	for i, id := range ids {
		if int(id) >= len(groups) || groups[id].scale != values[i].scale {
			return i
		}
		group, units := &groups[id], values[i].units
		if adding {
			sum := group.units + units
			if (sum^group.units)&(sum^units) < 0 {
				return i
			}
			group.units = sum
		} else if group.rest != 0 {
			return i
		} else if (units > group.units) == greatest {
			group.units = units
		}
	}
	return len(ids)
}

// repeat adds the Repeats of the batch that add has just taken.
func (n *numbers) repeat(batch Batch, values [][]byte) {
	if !n.adding {
		return
	}
	for _, r := range batch.Repeats {
		value, times := n.parsed[r.Index], r.More
		if value.scale >= 0 && max(value.units, -value.units) <= math.MaxInt64/int64(times) {
			value.units, times = value.units*int64(times), 1
		}
		for range times {
			_ = n.take(int(batch.IDs[r.Index]), value, values[r.Index]) // add has accepted it
		}
	}
}

// take is the way for any value. It reads text unless parsed is a number.
func (n *numbers) take(id int, parsed cell, text []byte) error {
	// A sum often meets a value with fewer decimal places than it has.
	if n.adding && id < len(n.groups) && parsed.scale >= 0 {
		for parsed.scale < n.groups[id].scale && max(parsed.units, -parsed.units) <= math.MaxInt64/10 && parsed.scale < wordDigits {
			parsed.units, parsed.scale = parsed.units*10, parsed.scale+1
		}
		if n.takeCells([]uint32{uint32(id)}, []cell{parsed}) == 1 {
			return nil
		}
	}
	value := parsed.decimal()
	if parsed.scale < 0 {
		if err := value.parse(text); err != nil {
			return err
		}
	}
	if id == len(n.groups) {
		n.groups = push(n.groups, cell{})
		n.store(id, &value)
		return nil
	}
	// Of equal values, min and max keep the one with most digits, wherever it stands.
	switch group := n.load(id); {
	case n.adding:
		group.add(&value)
		n.store(id, &group)
	case !n.greatest && value.compare(&group, -1) < 0, n.greatest && value.compare(&group, 1) > 0:
		n.store(id, &value)
	}
	return nil
}

func (c cell) decimal() decimal {
	return decimal{fixed: fixed{low: uint64(c.units), high: c.units >> 63, scale: int(c.scale)}}
}

func (n *numbers) load(id int) decimal {
	c := n.groups[id]
	if c.rest == 0 {
		return c.decimal()
	}
	sum := n.wide[c.rest-1]
	if c.units != 0 {
		sum.add(new(c.decimal()))
	}
	return sum
}

func (n *numbers) store(id int, value *decimal) {
	c := &n.groups[id]
	if c.scale = int32(value.scale); c.rest == 0 && value.isWord() {
		c.units = int64(value.low)
		return
	}
	if c.units = 0; c.rest == 0 {
		n.wide = append(n.wide, decimal{})
		c.rest = uint32(len(n.wide))
	}
	n.outside += value.size() - n.wide[c.rest-1].size()
	n.wide[c.rest-1] = *value
}

func (n *numbers) appendState(dst []byte, id int) []byte { return new(n.load(id)).append(dst) }

func (n *numbers) merge(id int, state []byte) {
	_ = n.take(id, parseShort(state), state) // appendState wrote it
}

func (n *numbers) appendResult(dst []byte, id int, count uint64) []byte {
	if n.mean {
		return new(n.load(id)).appendMean(dst, count)
	}
	return n.appendState(dst, id)
}

func (n *numbers) size() int { return 16*len(n.groups) + 32*len(n.wide) + n.outside }
func (n *numbers) reset()    { n.groups, n.wide, n.outside = n.groups[:0], n.wide[:0], 0 }

// push is append that doubles, since growing by a quarter touches five times the memory.
func push[T any](list []T, element T) []T {
	return append(arena.Grow(list, 1), element)
}
