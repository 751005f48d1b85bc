package typedbytes

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// ErrTooDeep refuses containers nested past MaxDepth.
var ErrTooDeep = fmt.Errorf("containers are nested more than %d deep", MaxDepth)

// Scanner finds the end of an item whose bytes may arrive in pieces, looking at
// each byte once. The zero value is ready for use.
type Scanner struct {
	checked int   // bytes of the current item
	open    []int // the members still due in each open container; untilEnd for a list
}

const untilEnd = -1

// Scan measures the item at the start of data. If it is not whole, size is the
// least that it claims to take, and the next call must pass the same bytes and
// more. After an error the Scanner is of no further use.
func (s *Scanner) Scan(data []byte) (size int, whole bool, err error) {
	for at := s.checked; ; {
		s.checked = at
		if at >= len(data) {
			return at + 1, false, nil
		}
		code, members := data[at], 0
		switch {
		case IsFixed(code):
			at += 1 + fixedWidths[code]
		case IsSized(code), code == Vector, code == Map:
			if at += 5; at > len(data) {
				break
			}
			n := int(int32(binary.BigEndian.Uint32(data[at-4:])))
			switch {
			case n < 0:
				return 0, false, fmt.Errorf("negative length %d", n)
			case code == Vector:
				members = n
			case code == Map:
				members = 2 * n
			default:
				at += n
			}
		case code == List:
			at, members = at+1, untilEnd
		case code != ListEnd:
			return 0, false, fmt.Errorf("unknown type code %d; is this typedbytes?", code)
		case len(s.open) == 0 || s.open[len(s.open)-1] != untilEnd:
			return 0, false, errors.New("code 255, the end of a list, stands where an item is due")
		default:
			at, s.open = at+1, s.open[:len(s.open)-1]
		}
		switch {
		case at > len(data):
			return at, false, nil
		case IsContainer(code) && len(s.open) == MaxDepth:
			return 0, false, ErrTooDeep
		case members != 0:
			s.open = append(s.open, members)
		case s.endMember():
			s.checked = 0
			return at, true, nil
		}
	}
}

// FlatLen is the size of the item at the start of data if that is whole, sound and
// no container, as most are; else it is 0, and a Scanner must look.
func FlatLen(data []byte) int {
	if len(data) < 5 {
		return 0
	}
	size := 0
	if code := data[0]; IsSized(code) {
		size = 5 + int(binary.BigEndian.Uint32(data[1:]))
	} else if IsFixed(code) {
		size = 1 + fixedWidths[code]
	}
	if size > min(len(data), math.MaxInt32) {
		return 0
	}
	return size
}

// endMember closes the containers that the item just read fills, and reports
// whether none is left open.
func (s *Scanner) endMember() bool {
	for len(s.open) > 0 {
		due := &s.open[len(s.open)-1]
		if *due == untilEnd {
			return false
		}
		if *due--; *due > 0 {
			return false
		}
		s.open = s.open[:len(s.open)-1]
	}
	return true
}

// Check reports whether data is exactly one item.
func Check(data []byte) error {
	var scanner Scanner
	size, whole, err := scanner.Scan(data)
	switch {
	case err != nil:
		return err
	case !whole:
		return errors.New("a typed item is cut short")
	case size < len(data):
		return errors.New("bytes follow a typed item")
	}
	return nil
}
