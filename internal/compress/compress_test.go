package compress

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pipemr/internal/testkit"
)

// sample is lines of text around a stretch that does not pack.
func sample(size int) []byte {
	rng := rand.New(rand.NewPCG(uint64(size), 1))
	var data []byte
	for len(data) < size {
		if len(data) > size/3 && len(data) < size/2 {
			data = append(data, byte(rng.Int()))
		} else {
			data = fmt.Appendf(data, "line %d\n", rng.IntN(1000))
		}
	}
	return data[:size]
}

func pack(t testing.TB, codec *Codec, data []byte) []byte {
	var packed bytes.Buffer
	w := codec.NewWriter(&packed)
	if _, err := w.Write(data); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func unpack(codec *Codec, packed []byte) ([]byte, error) {
	r, err := codec.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, 64<<20))
}

func eachCodec(t *testing.T, test func(*testing.T, *Codec)) {
	for _, codec := range codecs {
		t.Run(codec.Name, func(t *testing.T) { test(t, codec) })
	}
}

func TestMembersFormOneStream(t *testing.T) {
	eachCodec(t, func(t *testing.T, codec *Codec) {
		var plain, packed []byte
		for _, size := range []int{0, 1, 0, 2_200_000, 5000, 0} {
			data := sample(size)
			plain, packed = append(plain, data...), append(packed, pack(t, codec, data)...)
		}
		if got, err := unpack(codec, packed); err != nil || !bytes.Equal(got, plain) {
			t.Fatalf("got %d of %d bytes: %v", len(got), len(plain), err)
		}
	})
}

func TestPackerAndUnpackerAreReusable(t *testing.T) {
	eachCodec(t, func(t *testing.T, codec *Codec) {
		packer, unpacker := codec.NewPacker(), codec.NewUnpacker()
		for _, size := range []int{300_000, 0, 7, 1000} {
			data := sample(size)
			packed := packer([]byte("x"), data)[1:]
			if _, err := unpacker.Append(nil, packed, size-1); size > 0 && !errors.Is(err, ErrTooLarge) {
				t.Errorf("size %d past its limit: %v", size, err)
			}
			if got, err := unpacker.Append([]byte("y"), packed, size); err != nil || !bytes.Equal(got[1:], data) {
				t.Errorf("size %d: %v", size, err)
			}
		}
	})
}

func TestEveryCutAndTrailingByteIsAnError(t *testing.T) {
	eachCodec(t, func(t *testing.T, codec *Codec) {
		first := pack(t, codec, sample(150))
		whole := slices.Concat(first, pack(t, codec, sample(100)))
		emptyIsValid := slices.Contains([]string{"bzip2", "snappy", "lz4"}, codec.Name)
		for size := range whole {
			if _, err := unpack(codec, whole[:size]); (err == nil) != (size == len(first) || size == 0 && emptyIsValid) {
				t.Errorf("cut at %d of %d: %v", size, len(whole), err)
			}
		}
		for _, junk := range []string{"\x00", "\x00\x00\x00", "junk", "and a much longer tail of junk"} {
			if _, err := unpack(codec, slices.Concat(whole, []byte(junk))); err == nil {
				t.Errorf("trailing %q passed", junk)
			}
		}
	})
}

func TestStandardToolsAgree(t *testing.T) {
	data := string(sample(1_200_000))
	for _, tool := range []string{"gzip", "bzip2", "zstd"} {
		t.Run(tool, func(t *testing.T) {
			testkit.Need(t, tool)
			codec := ByName(tool)
			if testkit.Output(t, "", string(pack(t, codec, []byte(data))), tool, "-dc") != data {
				t.Error("the tool reads other bytes than we wrote")
			}
			if got, err := unpack(codec, []byte(testkit.Output(t, "", data, tool, "-1c"))); err != nil || string(got) != data {
				t.Errorf("we read other bytes than the tool wrote: %v", err)
			}
		})
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestWriteErrorsAreReported(t *testing.T) {
	eachCodec(t, func(t *testing.T, codec *Codec) {
		w := codec.NewWriter(fullDisk{})
		_, err := w.Write(sample(100))
		if err := errors.Join(err, w.Close()); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("got %v", err)
		}
	})
}

func TestLookups(t *testing.T) {
	if ForPath("a.gz/b") != nil || ForPath("a.tar.GZ") != ByName("gzip") || ByClass(classPrefix+"DeflateCodec") != Deflate || ByClass("GzipCodec") != nil {
		t.Error("a codec was found by the wrong name")
	}
}

// FuzzReaders covers the framings that we parse ourselves. Whether they are read
// on one core or on many must make no difference.
func FuzzReaders(f *testing.F) {
	own := []*Codec{ByName("snappy"), ByName("lz4"), ByName("bzip2")}
	for i, codec := range own {
		f.Add(uint8(i), pack(f, codec, sample(200)))
		f.Add(uint8(i), pack(f, codec, []byte(strings.Repeat("a", 300))))
		f.Add(uint8(i), []byte("\x7f\xff\xff\xff\x7f\xff\xff\xff"))
	}
	f.Fuzz(func(t *testing.T, which uint8, packed []byte) {
		codec := own[int(which)%len(own)]
		want, wantErr := codec.NewUnpacker().Append(nil, packed, 1<<20)
		if errors.Is(wantErr, ErrTooLarge) {
			t.Skip()
		}
		if got, err := unpack(codec, packed); (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
			t.Fatalf("the reader got %d bytes and %v, the unpacker %d and %v", len(got), err, len(want), wantErr)
		}
	})
}
