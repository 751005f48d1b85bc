package input

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"pipemr/internal/compress"
	"pipemr/internal/eof"
	"pipemr/internal/format"
	"pipemr/internal/pipe"
	"pipemr/internal/progress"
	"pipemr/internal/record"
	"pipemr/internal/scratch"
)

// Options says how to read.
type Options struct {
	Format    format.Spec
	MaxRecord int // 0 is record.DefaultMax

	// Clean reads text as people save it: it drops a byte order mark, decodes
	// UTF-16 that has one, and turns CRLF into LF. Binary forms are not affected.
	Clean bool
}

// Split is a file, or a part of one.
type Split struct {
	File  File
	Range *Range // nil is all of it
}

func (s Split) String() string {
	if s.Range == nil {
		return s.File.Name()
	}
	return fmt.Sprintf("%s, bytes %d-%d", s.File.Name(), s.Range.Start, s.Range.end())
}

// Reader is an open Split. It is a record.Source.
type Reader struct {
	Format format.Spec // of its blocks, with the kinds that a SequenceFile declares

	listed   File
	file     *os.File
	unpacker io.Closer     // nil unless the file is compressed
	raw      record.Source // the blocks before CRLF is cleaned
	text     *textWatch    // nil unless it is lines that end in LF
	plain    bool          // offsets in the stream are offsets in a regular file
	empty    bool
	verbatim bool // the last block is the file's bytes
}

// Open opens a split, unpacking it if its extension names a codec.
func Open(split Split, options Options) (*Reader, error) {
	r, err := openFile(split.File)
	if err != nil {
		return nil, err
	}
	if err := r.start(split, options); err != nil {
		_ = r.Close()
		return nil, err
	}
	return r, nil
}

func openFile(file File) (r *Reader, err error) {
	r = &Reader{listed: file, file: os.Stdin, plain: file.Regular}
	if file.Path != Stdin {
		if r.file, err = os.Open(file.Path); err != nil {
			return nil, openError(file.Path, err)
		}
		if err := file.checkOpen(r.file); err != nil {
			_ = r.Close()
			return nil, err
		}
	}
	if !file.Regular {
		pipe.Enlarge(r.file)
		if term.IsTerminal(int(r.file.Fd())) {
			progress.End() // someone is typing
		}
	}
	return r, nil
}

// decode returns the file's bytes from its first record on, and that record's offset.
func (r *Reader) decode(name string, options Options) (stream io.Reader, offset int64, err error) {
	stream = stored{r.file, r.listed}
	if codec := compress.ForPath(name); codec != nil && !r.isBareSeq(options.Format) {
		unpacked, err := codec.NewReader(stream)
		if err != nil {
			return nil, 0, nameError(name, err)
		}
		stream, r.unpacker, r.plain = named{unpacked, name}, unpacked, false
	}
	if options.Clean && isText(options.Format) {
		var decoded bool
		stream, offset, decoded, err = dropMark(stream)
		r.plain = r.plain && !decoded
		if offset > 0 && options.Format.Name == format.Offsets { // the first key is 0, so that form drops the mark itself
			stream, offset = io.MultiReader(strings.NewReader(record.MarkUTF8), stream), 0
		}
	}
	return stream, offset, err
}

// isBareSeq reports whether a SequenceFile is wanted and the file is one as it
// stands. Its header names its codec, so its extension then means nothing.
func (r *Reader) isBareSeq(spec format.Spec) bool {
	if spec.Name != format.Seq || !r.plain {
		return false
	}
	head := make([]byte, format.SeqProbeSize)
	n, _ := r.file.ReadAt(head, 0) // a fault shows when the file is read
	return format.IsSeq(head[:n])
}

func (r *Reader) start(split Split, options Options) error {
	name, spec := split.File.Name(), options.Format
	stream, offset, err := r.decode(name, options)
	if err != nil {
		return err
	}
	at := record.Position{Name: name, Offset: offset, Record: 1}
	if spec.Name == format.Seq && split.Range != nil {
		return r.startSeqRange(*split.Range, name, options)
	}
	if split.Range != nil {
		if stream, at, err = r.clip(stream, at, *split.Range, spec); err != nil {
			return err
		}
	}
	if options.Clean && spec == (format.Spec{}) && at.Offset == 0 {
		stream = &packedWatch{stream: stream, name: name}
	}
	if spec.Framing() == record.Lines {
		r.text = &textWatch{stream: stream, name: name, offset: at.Offset, clean: options.Clean && !spec.CR,
			mindsCR: options.Clean || spec.CR, sawLF: at.Record != 1, limit: int64(cmp.Or(options.MaxRecord, record.DefaultMax))}
		stream = r.text
	}
	r.raw, r.Format, err = format.NewSource(stream, at, spec, options.MaxRecord)
	return err
}

// clip narrows stream, which is at its first record, to the records of part.
func (r *Reader) clip(stream io.Reader, at record.Position, part Range, spec format.Spec) (io.Reader, record.Position, error) {
	ends, ok := endsOf(spec)
	if !ok && !part.Exact {
		return nil, at, fmt.Errorf("%s: records of the form %v cannot be found from the middle of a file; read it whole", at.Name, spec)
	}
	if target := part.Start - ends.slack(); r.plain && target > at.Offset {
		if _, err := r.file.Seek(target, io.SeekStart); err != nil {
			return nil, at, nameError(at.Name, err)
		}
		stream, at.Offset = stored{r.file, r.listed}, target
	}
	if part.Start > 0 {
		at.Record = 0
	}
	var err error
	stream, at.Offset, err = ends.clip(bufio.NewReader(stream), at.Offset, part)
	if r.empty = stream == nil; r.empty {
		stream = strings.NewReader("")
	}
	return stream, at, err
}

func (r *Reader) startSeqRange(part Range, name string, options Options) (err error) {
	if !r.plain {
		return fmt.Errorf("%s: a SequenceFile that is compressed as a whole or comes from a pipe has no ranges; read it whole", name)
	}
	r.raw, r.Format, err = format.NewSeqRange(stored{r.file, r.listed}, name, part.Start, part.Length, options.Format, options.MaxRecord)
	return err
}

func isText(spec format.Spec) bool {
	return spec.Name != format.RawBytes && spec.Name != format.TypedBytes && spec.Name != format.Seq
}

// endsOf tells how the records of a form end, and whether such an end can be found
// from any offset.
func endsOf(spec format.Spec) (ends lineEnds, findable bool) {
	switch ends = (lineEnds{mark: []byte("\n")}); {
	case !isText(spec) || spec.Name == format.XML:
		return ends, false
	case spec.Delimiter != "":
		ends.mark = []byte(spec.Delimiter)
	case spec.Nul:
		ends.mark = []byte{0}
	default:
		ends.loneCR = spec.CR
	}
	return ends, ends.findable()
}

// Next implements record.Source.
func (r *Reader) Next(buf []byte) (record.Block, error) {
	block, err := r.raw.Next(buf)
	if err != nil {
		return block, err
	}
	r.verbatim = r.plain && r.text != nil && !r.text.sawCR && r.Format.SkipLonger == 0 &&
		block.Start.Offset+int64(len(block.Data)) <= r.text.offset
	return r.cleaned(block), nil
}

func (r *Reader) cleaned(block record.Block) record.Block {
	if r.text != nil && r.text.clean && r.text.sawCR {
		block.Data = dropCRs(block.Data)
	}
	return block
}

// Verbatim returns the file that holds the last block, byte for byte, at its
// Start.Offset; or nil.
func (r *Reader) Verbatim() *os.File {
	if !r.verbatim {
		return nil
	}
	return r.file
}

// Empty reports whether the split is a Range of text that owns no record.
func (r *Reader) Empty() bool { return r.empty }

// Close closes the file, unless it is standard input.
func (r *Reader) Close() error {
	if r.unpacker != nil {
		_ = r.unpacker.Close() // it only stops work; errors come from Read
	}
	if r.file == os.Stdin {
		return nil
	}
	return r.file.Close()
}

// stored reads a file as it is stored, which is what the progress bar measures.
type stored struct {
	file   *os.File
	listed File
}

func (s stored) Read(p []byte) (int, error) {
	n, err := s.file.Read(p)
	return n, s.after(n, err)
}

func (s stored) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.file.ReadAt(p, offset)
	return n, s.after(n, err)
}

func (s stored) after(n int, err error) error {
	progress.Advance(n)
	if eof.Clean(err) {
		return cmp.Or(s.listed.checkOpen(s.file), err)
	}
	return nameFailure(s.listed.Name(), err)
}

// named puts a file's name in the errors of a stream.
type named struct {
	stream io.Reader
	name   string
}

func (s named) Read(p []byte) (int, error) {
	n, err := s.stream.Read(p)
	return n, nameFailure(s.name, err)
}

// nameFailure is nameError for the result of a read, which may be no failure.
func nameFailure(name string, err error) error {
	if err == nil || eof.Clean(err) {
		return err
	}
	return nameError(name, err)
}

func nameError(name string, err error) error {
	return fmt.Errorf("read %s: %w", name, scratch.Cause(err))
}
