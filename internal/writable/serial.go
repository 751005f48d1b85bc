package writable

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"pipemr/internal/typedbytes"
)

// AppendVInt appends n in Hadoop's variable-length form.
func AppendVInt(dst []byte, n int64) []byte {
	if -112 <= n && n <= 127 {
		return append(dst, byte(n))
	}
	first := -112
	if n < 0 {
		n, first = ^n, -120
	}
	size := (bits.Len64(uint64(n)) + 7) / 8
	dst = append(dst, byte(first-size))
	for i := size - 1; i >= 0; i-- {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

// VIntLen is the size of the vint that starts with this byte.
func VIntLen(first byte) int {
	switch b := int(int8(first)); {
	case b >= -112:
		return 1
	case b >= -120:
		return -111 - b
	default:
		return -119 - b
	}
}

// ReadVInt decodes the vint at the start of data. Its size is 0 if data ends too soon.
func ReadVInt(data []byte) (n int64, size int) {
	if len(data) == 0 {
		return 0, 0
	}
	if size = VIntLen(data[0]); size == 1 {
		return int64(int8(data[0])), 1
	} else if size > len(data) {
		return 0, 0
	}
	for _, b := range data[1:size] {
		n = n<<8 | int64(b)
	}
	if int8(data[0]) < -120 {
		n = ^n
	}
	return n, size
}

// AppendSerialized appends the form that a SequenceFile stores.
func (k Kind) AppendSerialized(dst, payload []byte) []byte {
	switch k {
	case Text:
		dst = AppendVInt(dst, int64(len(payload)))
	case Bytes, Typed:
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(payload)))
	}
	return append(dst, payload...)
}

// Payload is the inverse of AppendSerialized. It checks all of its input.
func (k Kind) Payload(serialized []byte) ([]byte, error) {
	var length int64
	var size int
	switch {
	case k == Text:
		length, size = ReadVInt(serialized)
	case k != Bytes && k != Typed:
		return serialized, k.Check(serialized)
	case len(serialized) >= 4:
		length, size = int64(binary.BigEndian.Uint32(serialized)), 4
	}
	payload := serialized[size:]
	if size == 0 || length != int64(len(payload)) {
		return nil, fmt.Errorf("the length inside a %s does not fit its %d bytes", k.Class(), len(serialized))
	}
	if k == Typed {
		return payload, typedbytes.Check(payload)
	}
	return payload, nil
}

// AppendTyped appends the typed item that stands for payload.
func (k Kind) AppendTyped(dst, payload []byte) []byte {
	switch k {
	case Text, Bytes:
		return typedbytes.AppendSized(dst, kinds[k].code, payload)
	case Typed:
		return append(dst, payload...)
	case Null:
		return append(dst, typedbytes.Null...)
	case VInt:
		return Int.AppendInteger(append(dst, typedbytes.Int), k.Integer(payload))
	case VLong:
		return Long.AppendInteger(append(dst, typedbytes.Long), k.Integer(payload))
	}
	return append(append(dst, kinds[k].code), payload...)
}

// ScalarKind is the kind of what typedbytes.CutScalar finds in an item with this code.
func ScalarKind(code byte) Kind {
	switch {
	case code == typedbytes.String:
		return Text
	case typedbytes.IsFixed(code):
		return [...]Kind{Byte, Bool, Int, Long, Float, Double}[code-typedbytes.Byte]
	}
	return Bytes
}
