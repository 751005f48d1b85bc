package hadoopfs

import (
	"bufio"
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"syscall"

	"pipemr/internal/compress"
	"pipemr/internal/eof"
	"pipemr/internal/format"
	"pipemr/internal/record"
)

// read opens a file for use.
func (e entry) read(use func(*os.File) error) error {
	if e.IsDir() {
		return e.blame(syscall.EISDIR)
	}
	file, err := os.Open(e.Real())
	if err != nil {
		return e.blame(err)
	}
	defer file.Close()
	return use(file)
}

func (e entry) writeTo(w io.Writer) error {
	return e.read(func(file *os.File) error { return copyBytes(w, file) })
}

func copyBytes(w io.Writer, r io.Reader) error {
	_, err := io.Copy(w, r)
	return err
}

func (c *call) cat(patterns []string) {
	c.each(patterns, func(e entry) error { return e.writeTo(c.Stdout) })
}

// text is cat that decodes: SequenceFiles and gzip by their first bytes, and other codecs by extension.
func (c *call) text(patterns []string) {
	c.each(patterns, func(e entry) error {
		return e.read(func(file *os.File) error {
			stream := bufio.NewReader(file)
			start, _ := stream.Peek(4) // an error comes again when we read on
			codec := compress.ForPath(e.name)
			if bytes.HasPrefix(start, []byte("\x1f\x8b")) {
				codec = compress.ByName("gzip")
			}
			switch {
			case len(start) == 4 && bytes.HasPrefix(start, []byte("SEQ")) && start[3] < '\t': // a version, not text
				return renderPairs(c.Stdout, stream, e.String())
			case codec == nil:
				return copyBytes(c.Stdout, stream)
			}
			unpacked, err := codec.NewReader(stream)
			if err != nil {
				return e.blame(err)
			}
			defer unpacked.Close()
			return e.blame(copyBytes(c.Stdout, unpacked))
		})
	})
}

func renderPairs(w io.Writer, sequenceFile io.Reader, name string) error {
	source, from, err := format.NewSource(sequenceFile, record.Position{Name: name, Record: 1, Binary: true}, format.Spec{Name: format.Seq}, 0)
	if err != nil {
		return err
	}
	lines := format.NewWriter(w, from, format.Spec{Trailing: true, Render: true})
	if err := record.Each(source, lines.WriteBlock); err != nil {
		return err
	}
	return lines.Close()
}

func (c *call) tail(patterns []string) {
	const tailBytes = 1024
	c.each(patterns, func(e entry) error {
		return e.read(func(file *os.File) error {
			return copyBytes(c.Stdout, io.NewSectionReader(file, max(e.Size()-tailBytes, 0), tailBytes))
		})
	})
}

func (c *call) checksum(patterns []string) {
	c.each(patterns, func(e entry) error {
		return e.read(func(file *os.File) error {
			sum, err := hdfsChecksum(file)
			if err == nil {
				c.printf("%s\t%s\n", e.Path, sum)
			}
			return e.blame(err)
		})
	})
}

// hdfsChecksum gives the name and value of the checksum that HDFS has by default:
// the MD5 of each block's MD5 of each chunk's CRC32C.
func hdfsChecksum(r io.Reader) (string, error) {
	const chunkSize, chunksPerBlock = 512, 128 << 20 / 512
	var crcs, digests []byte
	endBlock := func() {
		digest := md5.Sum(crcs)
		crcs, digests = crcs[:0], append(digests, digest[:]...)
	}
	r = bufio.NewReaderSize(r, 1<<20)
	castagnoli, chunk := crc32.MakeTable(crc32.Castagnoli), make([]byte, chunkSize)
	for {
		n, err := io.ReadFull(r, chunk)
		if eof.Clean(err) {
			break
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return "", err
		}
		if crcs = binary.BigEndian.AppendUint32(crcs, crc32.Checksum(chunk[:n], castagnoli)); len(crcs) == 4*chunksPerBlock {
			endBlock()
		}
	}
	if len(crcs) > 0 {
		endBlock()
	}
	crcName, crcBytes, perBlock := "CRC32C", chunkSize, 0
	if len(digests) == 0 {
		crcName, crcBytes = "CRC32", 0
	} else if len(digests) > md5.Size {
		perBlock = chunksPerBlock
	}
	// HDFS digests the whole of a buffer that doubles from 32 bytes, spare room included.
	buffer := make([]byte, 32)
	for len(buffer) < len(digests) {
		buffer = make([]byte, 2*len(buffer))
	}
	copy(buffer, digests)
	return fmt.Sprintf("MD5-of-%dMD5-of-%d%s\t%08x%016x%x", perBlock, crcBytes, crcName, crcBytes, perBlock, md5.Sum(buffer)), nil
}
