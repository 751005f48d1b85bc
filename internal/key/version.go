package key

// A version is runs of other bytes, each followed by a number, which is 0 if
// absent. A tilde comes before the end of a run, letters after it, and all other
// bytes last. The ten codes that digits leave free start the numbers.
const (
	tildeCode  = 0
	numberCode = 1 // to numberCode+longTag; after a number it stands for the end
)

var versionCodes = func() (codes [256]byte) {
	letter, other := byte(numberCode+longTag+1), byte(numberCode+longTag+1+52)
	for i := range codes {
		switch c := byte(i); {
		case c == '~':
			codes[c] = tildeCode
		case isLetter(c):
			codes[c] = letter
			letter++
		case !isDigit(c):
			codes[c] = other
			other++
		}
	}
	return codes
}()

// appendVersion encodes for -V: the empty name, ".", "..", hidden names and the
// rest; among those by the name without its file suffixes, then by all of it.
func appendVersion(dst, name []byte) []byte {
	switch {
	case len(name) == 0, string(name) == ".", string(name) == "..":
		return append(dst, byte(len(name)))
	case name[0] == '.':
		dst = append(dst, 3)
	default:
		dst = append(dst, 4)
	}
	stem := stemLength(name)
	dst = appendRuns(dst, name[:stem])
	if stem == len(name) {
		return append(dst, 0)
	}
	return appendRuns(append(dst, 1), name)
}

// stemLength measures name without a final (\.[A-Za-z~][A-Za-z0-9~]*)*.
func stemLength(name []byte) int {
	stem := len(name)
	for at := stem - 1; at >= 0; at-- {
		switch c := name[at]; {
		case isLetter(c), isDigit(c), c == '~':
		case c == '.' && at+1 < stem && !isDigit(name[at+1]):
			stem = at
		default:
			return stem
		}
	}
	return stem
}

func appendRuns(dst, text []byte) []byte {
	for at := 0; ; {
		for ; at < len(text) && !isDigit(text[at]); at++ {
			dst = append(dst, versionCodes[text[at]])
		}
		digits, value, end := scanInteger(text, at)
		dst = appendInteger(dst, numberCode, digits, value, false)
		if at = end; at == len(text) {
			return append(dst, numberCode)
		}
	}
}
