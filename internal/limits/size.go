package limits

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Size is a number of bytes. As text it is a number with an optional unit:
// b, K, M, G, T, P or E (powers of 1024; KB and KiB mean K), or % of memory.
type Size int64

// Units of Size.
const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
)

const unitLetters = "BKMGTPE"

// UnmarshalText reads a size in which a bare number counts bytes.
func (s *Size) UnmarshalText(text []byte) (err error) {
	*s, err = parseSize(string(text), 1)
	return err
}

// String gives the size in the largest unit that is exact.
func (s Size) String() string {
	unit := 0
	for s != 0 && s%1024 == 0 {
		s /= 1024
		unit++
	}
	if unit == 0 {
		return fmt.Sprintf("%db", int64(s))
	}
	return fmt.Sprintf("%d%c", int64(s), unitLetters[unit])
}

// BufferSize is the value of -S, where a bare number counts KiB as it does for sort.
type BufferSize Size

// UnmarshalText reads the size.
func (s *BufferSize) UnmarshalText(text []byte) error {
	size, err := parseSize(string(text), KiB)
	*s = BufferSize(size)
	return err
}

func parseSize(text string, bareUnit float64) (Size, error) {
	suffix := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, suffix), 64)
	suffix = strings.ToUpper(suffix)
	unit := bareUnit
	switch {
	case err != nil, suffix == "":
	case suffix == "%":
		unit = float64(Memory()) / 100
	case strings.Contains(unitLetters, suffix[:1]) && (len(suffix) == 1 || suffix[1:] == "B" || suffix[1:] == "IB"):
		unit = math.Pow(1024, float64(strings.Index(unitLetters, suffix[:1])))
	default:
		err = strconv.ErrSyntax
	}
	if err != nil {
		return 0, fmt.Errorf("invalid size %q: write a number and a unit, such as 512K, 64M or 2G", text)
	}
	return Size(min(number*unit, 1<<62)), nil
}
