package writable

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"pipemr/internal/typedbytes"
)

// A Cast appends the payload of one kind that stands for a payload of another.
type Cast func(dst, payload []byte) ([]byte, error)

func keep(dst, payload []byte) ([]byte, error) { return append(dst, payload...), nil }

func infallible(convert func(dst, payload []byte) []byte) Cast {
	return func(dst, payload []byte) ([]byte, error) { return convert(dst, payload), nil }
}

// Rendering casts to Text as Hadoop's part files do.
func Rendering(from Kind) Cast { return infallible(from.AppendText) }

// ProtocolCast casts as Hadoop Streaming does for a program: to Text by the text
// protocol, to Bytes by rawbytes. Anything may become Null. Other casts are by value.
func ProtocolCast(from, to Kind) Cast {
	switch {
	case ProtocolKeeps(from, to):
		return keep
	case to == Text:
		return Rendering(from)
	case to == Bytes:
		return infallible(from.AppendSerialized)
	case to == Null:
		return func(dst, _ []byte) ([]byte, error) { return dst, nil }
	}
	return ValueCast(from, to)
}

// ProtocolKeeps reports whether ProtocolCast leaves the bytes as they are.
func ProtocolKeeps(from, to Kind) bool {
	return from == to || to == Bytes && from != Text || to == Text && (from == Bytes || from == Typed)
}

// ValueKeeps reports whether ValueCast leaves the bytes as they are.
func ValueKeeps(from, to Kind) bool {
	return from == to || to == Bytes && from != Typed || to == Text && from == Bytes
}

// LossError refuses a value that has no faithful form in another kind.
type LossError struct {
	What string // the value, in words
	To   Kind
}

func (e *LossError) Error() string { return fmt.Sprintf("%s cannot be held as %v", e.What, e.To) }

// ValueCast casts by meaning: strings and bytes keep their bare bytes, numbers keep
// their value, and text is parsed. What cannot be kept is a *LossError.
func ValueCast(from, to Kind) Cast {
	switch {
	case ValueKeeps(from, to):
		return keep
	case to == Typed:
		return infallible(from.AppendTyped)
	case from == Typed:
		return to.appendUnwrapped
	}
	return func(dst, payload []byte) ([]byte, error) { return to.appendValue(dst, from, payload) }
}

// appendUnwrapped casts the content of a typed item to k.
func (k Kind) appendUnwrapped(dst, item []byte) ([]byte, error) {
	code := item[0]
	switch {
	case (code == typedbytes.String || code == typedbytes.Bytes) && k.IsBare():
		return append(dst, item[5:]...), nil
	case string(item) == typedbytes.Null:
		return k.appendValue(dst, Null, nil)
	case typedbytes.IsContainer(code):
		return nil, &LossError{"a " + [...]string{"vector", "list", "map"}[code-typedbytes.Vector], k}
	case code >= typedbytes.FirstApp:
		return nil, &LossError{fmt.Sprintf("an item with type code %d", code), k}
	case k == Bytes: // items of several types could not be told apart
		return nil, &LossError{"a typed " + ScalarKind(code).String(), k}
	}
	payload, _ := typedbytes.CutScalar(item)
	return k.appendValue(dst, ScalarKind(code), payload)
}

// appendValue casts between kinds that are not Typed.
func (k Kind) appendValue(dst []byte, from Kind, payload []byte) ([]byte, error) {
	switch {
	case ValueKeeps(from, k), from == Null && k == Text, k == Null && len(payload) == 0:
		return append(dst, payload...), nil
	case k == Text:
		return from.AppendText(dst, payload), nil
	case k.IsInteger() && from.IsInteger() && k.holds(from.Integer(payload)):
		return k.AppendInteger(dst, from.Integer(payload)), nil
	}
	text := payload
	if !from.IsBare() {
		text = from.AppendText(nil, payload)
	}
	dst, err := k.appendParsed(dst, string(text))
	if err != nil {
		return nil, &LossError{fmt.Sprintf("%.40q", text), k}
	}
	return dst, nil
}

// appendParsed is the inverse of AppendText for numbers and bools.
func (k Kind) appendParsed(dst []byte, text string) ([]byte, error) {
	switch {
	case k == Bool && text == "true":
		return append(dst, 1), nil
	case k == Bool && text == "false":
		return append(dst, 0), nil
	case k.IsInteger():
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && k.holds(n) {
			return k.AppendInteger(dst, n), nil
		}
	case k == Float, k == Double:
		if x, ok := k.ParseReal(text); ok && !roundsInteger(text, x) {
			return k.AppendReal(dst, x), nil
		}
	}
	return nil, errors.ErrUnsupported
}

// ParseReal reads text as the nearest Float or Double.
func (k Kind) ParseReal(text string) (x float64, ok bool) {
	x, err := strconv.ParseFloat(text, 8*kinds[k].width)
	return x, err == nil && !strings.Contains(text, "_") // Go alone reads 1_0 as ten
}

// roundsInteger reports whether text is a whole number other than x. A fraction is
// rounded wherever it is read, but a whole number may be an identifier.
func roundsInteger(text string, x float64) bool {
	const alwaysExact = 1 << 24 // even in a float
	if x = math.Abs(x); x < alwaysExact {
		return false
	}
	digits := strings.TrimLeft(text, "+-0")
	return strings.Trim(digits, "0123456789") == "" && digits != strconv.FormatFloat(x, 'f', 0, 64)
}
