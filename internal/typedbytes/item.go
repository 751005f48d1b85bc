// Package typedbytes knows the structure of Hadoop's typed bytes: items that
// start with a type code and may nest. A Scanner checks untrusted bytes; all else
// here takes items that have passed one.
package typedbytes

import "encoding/binary"

// The type codes.
const (
	Bytes    = 0
	Byte     = 1
	Bool     = 2
	Int      = 3
	Long     = 4
	Float    = 5
	Double   = 6
	String   = 7
	Vector   = 8
	List     = 9
	Map      = 10
	FirstApp = 50 // codes from FirstApp to LastApp are an application's own, and hold bytes
	LastApp  = 200
	ListEnd  = 255
)

// Null is the item that stands for a NullWritable.
const Null = "\x32\x00\x00\x00\x25\x00\x00\x00\x21org.apache.hadoop.io.NullWritable"

// MaxDepth is how deep containers may nest.
const MaxDepth = 1000

// fixedWidths is the size of the payload of the codes from Byte to Double.
var fixedWidths = [...]int{Byte: 1, Bool: 1, Int: 4, Long: 8, Float: 4, Double: 8}

// IsFixed reports whether code is that of a number or a bool.
func IsFixed(code byte) bool { return Byte <= code && code <= Double }

// IsSized reports whether an item with this code holds a length and bytes.
func IsSized(code byte) bool {
	return code == Bytes || code == String || FirstApp <= code && code <= LastApp
}

// IsContainer reports whether an item with this code holds other items.
func IsContainer(code byte) bool { return Vector <= code && code <= Map }

// AppendSized appends an item that holds data.
func AppendSized(dst []byte, code byte, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, code), uint32(len(data))), data...)
}

// CutScalar splits off the first item of data, which must not be a container,
// and returns it without its code and length.
func CutScalar(data []byte) (payload, rest []byte) {
	if IsFixed(data[0]) {
		end := 1 + fixedWidths[data[0]]
		return data[1:end], data[end:]
	}
	end := 5 + int(binary.BigEndian.Uint32(data[1:]))
	return data[5:end], data[end:]
}

// Walk visits the members of the container at the start of data, and returns what
// follows it. Visit gets data from the start of member i, and returns what follows
// that member, so that nested containers are read once. A map's members are its
// keys and values in turn.
func Walk(data []byte, visit func(i int, data []byte) (rest []byte)) (rest []byte) {
	if data[0] == List {
		data = data[1:]
		for i := 0; data[0] != ListEnd; i++ {
			data = visit(i, data)
		}
		return data[1:]
	}
	members := int(binary.BigEndian.Uint32(data[1:]))
	if data[0] == Map {
		members *= 2
	}
	data = data[5:]
	for i := range members {
		data = visit(i, data)
	}
	return data
}
