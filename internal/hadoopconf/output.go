package hadoopconf

import (
	"fmt"
	"strings"

	"pipemr/internal/format"
	"pipemr/internal/partition"
	"pipemr/internal/seqfile"
	"pipemr/internal/writable"
)

// SuccessMarker is the empty file that marks a finished output.
const SuccessMarker = "_SUCCESS"

// PartFile is the name of a task's part file.
func (o Output) PartFile(task int) string {
	if o.Codec != nil {
		return partition.PartName(task) + o.Codec.Ext
	}
	return partition.PartName(task)
}

func (b *builder) output(job *Job) Output {
	out := Output{Path: b.line.first("output"), Lazy: b.line.has("lazyOutput"), Marker: b.flag(markSuccess, true)}
	switch b.class("-outputformat", b.line.first("outputformat"), "TextOutputFormat", "SequenceFileOutputFormat", "NullOutputFormat") {
	case "NullOutputFormat":
		out.Discard, out.Format = true, format.Spec{Name: format.Text, Render: true}
	case "SequenceFileOutputFormat":
		out.Format = format.Spec{Name: format.Seq, Mode: seqfile.None}
		if b.flag(compressOutput, false) {
			out.Format = b.sequenceFile(compressionType)
		}
		if job.keysOnly() {
			out.Format = out.Format.WithKinds(writable.Text, writable.Null)
		}
	default:
		out.Format = format.Spec{Name: format.Keys, Render: true}
		if !job.keysOnly() {
			out.Format = format.Spec{Name: format.Text, Sep: b.separator(outputSeparator, ""), Trailing: true, Render: true}
		}
		if b.flag(compressOutput, false) {
			out.Codec = b.codec()
		}
	}
	return out
}

// sequenceFile is the form of a compressed SequenceFile whose mode is in a property.
func (b *builder) sequenceFile(modeProperty string) format.Spec {
	spec := format.Spec{Name: format.Seq, Mode: seqfile.Record}
	if text := strings.TrimSpace(b.get(modeProperty)); text != "" {
		var err error
		if spec.Mode, err = seqfile.ParseMode(text); err != nil {
			b.invalid(modeProperty, err)
		}
	}
	if codec := b.codec(); spec.Mode != seqfile.None {
		spec.Codec = codec
	}
	if spec.Mode == seqfile.Block {
		spec.BlockSize = b.count(seqBlockSize, 0, 1)
	}
	return spec
}

// Transfer describes a dumptb or loadtb.
type Transfer struct {
	Path string
	// Format is that of the file to write, or of the files to read that are no
	// SequenceFiles.
	Format   format.Spec
	Warnings []string
}

// Transfer checks a command line whose Action is Dump or Load.
func (c *CommandLine) Transfer() (*Transfer, error) {
	if c.path == "" {
		return nil, fmt.Errorf("%s needs a path: streamjob %[1]s PATH", c.Action)
	}
	b := builder{properties: newProperties(c), line: c}
	transfer := &Transfer{Path: c.path}
	if c.Action == Dump {
		transfer.Format = b.lines(format.Offsets, b.separator(recordDelimiter, ""))
	} else {
		transfer.Format = b.sequenceFile(loadCompression)
	}
	b.warnOfUnread()
	transfer.Warnings = b.warnings
	return transfer, b.err
}
