package verify

import (
	"bufio"
	"bytes"
	"errors"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"pipemr/internal/eof"
)

// Difference is the first place at which two outputs disagree.
type Difference struct {
	Key string
	// A record with that key that only one of the outputs has, or "" if it has none.
	Before, After string
}

// cursor walks a file of sorted lines.
type cursor struct {
	lines *bufio.Reader
	line  []byte // without its end; nil after the last
	err   error
}

func (c *cursor) advance() {
	line, err := c.lines.ReadBytes('\n')
	if c.line = bytes.TrimSuffix(line, []byte("\n")); err != nil {
		c.line = nil
	}
	if err != nil && !eof.Clean(err) {
		c.err = err
	}
}

// withKey is the current line if it has this key.
func (c *cursor) withKey(key []byte) string {
	if bytes.Equal(keyOf(c.line), key) {
		return string(c.line)
	}
	return ""
}

func keyOf(line []byte) []byte {
	key, _, _ := bytes.Cut(line, []byte("\t"))
	return key
}

// compare finds the first difference between two files of sorted lines, if there
// is one. rounded says that it passed over some that rounding explains.
func compare(beforePath, afterPath string) (difference *Difference, rounded bool, err error) {
	var before, after cursor
	for c, path := range map[*cursor]string{&before: beforePath, &after: afterPath} {
		file, err := os.Open(path)
		if err != nil {
			return nil, false, err
		}
		defer file.Close()
		c.lines = bufio.NewReader(file)
	}
	for {
		before.advance()
		after.advance()
		if err := errors.Join(before.err, after.err); err != nil || before.line == nil && after.line == nil {
			return nil, rounded, err
		}
		both := before.line != nil && after.line != nil
		if both && bytes.Equal(before.line, after.line) {
			continue
		} else if both && equalButForRounding(before.line, after.line) {
			rounded = true
			continue
		}
		key := keyOf(before.line)
		if before.line == nil || both && bytes.Compare(after.line, before.line) < 0 {
			key = keyOf(after.line)
		}
		return &Difference{Key: string(key), Before: before.withKey(key), After: after.withKey(key)}, rounded, nil
	}
}

var number = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+(\.\d+)?([eE][-+]?\d+)?`) })

// equalButForRounding reports whether two records differ only as floating-point
// sums do when their terms are added in another order.
func equalButForRounding(a, b []byte) bool {
	const tolerance = 1e-11
	zero := []byte("0")
	if !bytes.Equal(number().ReplaceAll(a, zero), number().ReplaceAll(b, zero)) {
		return false
	}
	return slices.EqualFunc(number().FindAll(a, -1), number().FindAll(b, -1), func(a, b []byte) bool {
		x, _ := strconv.ParseFloat(string(a), 64)
		y, _ := strconv.ParseFloat(string(b), 64)
		return bytes.Equal(a, b) || (showsNoise(a) || showsNoise(b)) && math.Abs(x-y) <= tolerance*min(x, y)
	})
}

// showsNoise reports whether a number has a fraction, and so many digits that the
// last are rounding noise. An identifier, or a time in milliseconds, is exact.
func showsNoise(number []byte) bool { return bytes.ContainsRune(number, '.') && len(number) > 15 }
