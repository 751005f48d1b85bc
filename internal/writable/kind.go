// Package writable knows the types of Hadoop's keys and values: how each is
// stored, hashed, ordered, rendered and turned into another.
//
// A pair holds payloads. That of Text or Bytes is the bare bytes, that of Typed is
// one whole item, and that of any other kind is Hadoop's serialized form. Methods
// take payloads that Check accepts.
package writable

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"pipemr/internal/typedbytes"
)

// Kind is one of Hadoop's Writable classes.
type Kind uint8

// The kinds.
const (
	Text Kind = iota
	Bytes
	Typed
	Byte
	Bool
	Int
	Long
	VInt
	VLong
	Float
	Double
	Null
)

const (
	ioPackage = "org.apache.hadoop.io."
	variable  = -1
)

var kinds = [...]struct {
	name, class string
	width       int
	code        byte // in typed bytes
}{
	Text:   {"text", ioPackage + "Text", variable, typedbytes.String},
	Bytes:  {"bytes", ioPackage + "BytesWritable", variable, typedbytes.Bytes},
	Typed:  {"typed", "org.apache.hadoop.typedbytes.TypedBytesWritable", variable, 0},
	Byte:   {"byte", ioPackage + "ByteWritable", 1, typedbytes.Byte},
	Bool:   {"bool", ioPackage + "BooleanWritable", 1, typedbytes.Bool},
	Int:    {"int", ioPackage + "IntWritable", 4, typedbytes.Int},
	Long:   {"long", ioPackage + "LongWritable", 8, typedbytes.Long},
	VInt:   {"vint", ioPackage + "VIntWritable", variable, typedbytes.Int},
	VLong:  {"vlong", ioPackage + "VLongWritable", variable, typedbytes.Long},
	Float:  {"float", ioPackage + "FloatWritable", 4, typedbytes.Float},
	Double: {"double", ioPackage + "DoubleWritable", 8, typedbytes.Double},
	Null:   {"null", ioPackage + "NullWritable", 0, typedbytes.FirstApp},
}

func (k Kind) String() string { return kinds[k].name }

// Class is the full name of the kind's Java class.
func (k Kind) Class() string { return kinds[k].class }

// ParseKind is the inverse of String.
func ParseKind(name string) (Kind, error) {
	var names []string
	for k, kind := range kinds {
		if strings.EqualFold(name, kind.name) {
			return Kind(k), nil
		}
		names = append(names, kind.name)
	}
	return 0, fmt.Errorf("unknown kind %q: choose from %s", name, strings.Join(names, ", "))
}

// ByClass is the inverse of Class.
func ByClass(class string) (Kind, bool) {
	for k, kind := range kinds {
		if class == kind.class {
			return Kind(k), true
		}
	}
	return 0, false
}

// IsBare reports whether any bytes are a payload of this kind.
func (k Kind) IsBare() bool { return k == Text || k == Bytes }

// IsInteger reports whether Integer can read the kind.
func (k Kind) IsInteger() bool { return k == Byte || Int <= k && k <= VLong }

// Check reports whether payload is well-formed.
func (k Kind) Check(payload []byte) error {
	switch k {
	case Text, Bytes:
	case Typed:
		return typedbytes.Check(payload)
	case VInt, VLong:
		if n, size := ReadVInt(payload); size == 0 || size != len(payload) || !k.holds(n) {
			return fmt.Errorf("%d bytes are not one %v", len(payload), k)
		}
	default:
		if len(payload) != kinds[k].width {
			return fmt.Errorf("%d bytes are not one %v, which takes %d", len(payload), k, kinds[k].width)
		}
	}
	return nil
}

// Integer is the value of a payload of an integer kind.
func (k Kind) Integer(payload []byte) int64 {
	switch k {
	case Byte:
		return int64(int8(payload[0]))
	case Int:
		return int64(int32(binary.BigEndian.Uint32(payload)))
	case Long:
		return int64(binary.BigEndian.Uint64(payload))
	}
	n, _ := ReadVInt(payload)
	return n
}

// holds reports whether n is in the range of an integer kind.
func (k Kind) holds(n int64) bool {
	switch k {
	case Byte:
		return n == int64(int8(n))
	case Int, VInt:
		return n == int64(int32(n))
	}
	return true
}

// AppendInteger is the inverse of Integer.
func (k Kind) AppendInteger(dst []byte, n int64) []byte {
	switch k {
	case Byte:
		return append(dst, byte(n))
	case Int:
		return binary.BigEndian.AppendUint32(dst, uint32(n))
	case Long:
		return binary.BigEndian.AppendUint64(dst, uint64(n))
	}
	return AppendVInt(dst, n)
}

// Real is the value of a Float or Double payload.
func (k Kind) Real(payload []byte) float64 {
	if k == Float {
		return float64(math.Float32frombits(binary.BigEndian.Uint32(payload)))
	}
	return math.Float64frombits(binary.BigEndian.Uint64(payload))
}

// The bits of Java's NaN.
const (
	floatNaN  = 0x7fc00000
	doubleNaN = 0x7ff8000000000000
)

// AppendReal is the inverse of Real. Every NaN becomes Java's.
func (k Kind) AppendReal(dst []byte, x float64) []byte {
	if k == Float {
		return binary.BigEndian.AppendUint32(dst, uint32(k.realBits(x)))
	}
	return binary.BigEndian.AppendUint64(dst, k.realBits(x))
}

func (k Kind) realBits(x float64) uint64 {
	switch {
	case k == Float && math.IsNaN(x):
		return floatNaN
	case k == Float:
		return uint64(math.Float32bits(float32(x)))
	case math.IsNaN(x):
		return doubleNaN
	}
	return math.Float64bits(x)
}
