package glob

import (
	"fmt"
	"iter"
	"strings"
)

const metaBytes = `*?[{\`

// maxAlternatives bounds what a pattern's braces may multiply into.
const maxAlternatives = 100_000

// HasMeta reports whether pattern may match anything but the path spelled the same.
func HasMeta(pattern string) bool { return strings.ContainsAny(pattern, metaBytes) }

// SplitList cuts a list of patterns at the commas that are neither escaped nor
// inside braces.
func SplitList(list string) []string {
	var pieces []string
	start, depth := 0, 0
	for i, c := range unescaped(list) {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == ',' && depth == 0:
			pieces = append(pieces, list[start:i])
			start = i + 1
		}
	}
	return append(pieces, list[start:])
}

// Alternatives multiplies out the braces of pattern.
func Alternatives(pattern string) ([]string, error) {
	var plain []string
	for pending := []string{pattern}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		open, end := firstGroup(next)
		switch {
		case open < 0:
			plain = append(plain, next)
		case end < 0:
			return nil, badPattern(pattern, "a { is not closed")
		default:
			choices := SplitList(next[open+1 : end])
			for i := len(choices) - 1; i >= 0; i-- {
				pending = append(pending, next[:open]+choices[i]+next[end+1:])
			}
		}
		if len(plain) > maxAlternatives {
			return nil, fmt.Errorf("the braces of %s give more than %d names; use * or [ ]", pattern, maxAlternatives)
		}
	}
	return plain, nil
}

// firstGroup finds the first { and its }. Each is -1 if missing.
func firstGroup(pattern string) (open, end int) {
	open, depth := -1, 0
	for i, c := range unescaped(pattern) {
		switch {
		case c == '{':
			if depth++; depth == 1 {
				open = i
			}
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return open, i
			}
		}
	}
	return open, -1
}

// unescaped yields the bytes of pattern that no backslash protects.
func unescaped(pattern string) iter.Seq2[int, byte] {
	return func(yield func(int, byte) bool) {
		for i := 0; i < len(pattern); i++ {
			if pattern[i] == '\\' {
				i++
			} else if !yield(i, pattern[i]) {
				return
			}
		}
	}
}

// asLiteral returns the one name that a component without wildcards matches.
func asLiteral(component string) (string, bool) {
	name := make([]byte, 0, len(component))
	for i := 0; i < len(component); i++ {
		switch component[i] {
		case '*', '?', '[':
			return "", false
		case '\\':
			i = min(i+1, len(component)-1)
		}
		name = append(name, component[i])
	}
	return string(name), true
}

// goPattern rewrites a component for path.Match, which spells [!a] as [^a] and
// wants a hyphen at either end of a set escaped.
func goPattern(component string) string {
	var pattern strings.Builder
	copied, setStart := 0, -1
	replace := func(i int, with string) {
		pattern.WriteString(component[copied:i] + with)
		copied = i + 1
	}
	for i, c := range unescaped(component) {
		switch {
		case setStart < 0:
			if c == '[' {
				setStart = i + 1
			}
		case c == ']':
			setStart = -1
		case (c == '!' || c == '^') && i == setStart && component[i-1] == '[':
			replace(i, "^")
			setStart++
		case c == '-' && (i == setStart || strings.HasPrefix(component[i+1:], "]")):
			replace(i, `\-`)
		}
	}
	return pattern.String() + component[copied:]
}

func badPattern(pattern, cause string) error {
	return fmt.Errorf(`bad pattern %s: %s; put \ before a bracket that is part of a name`, pattern, cause)
}
