package hadoopconf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"pipemr/internal/format"
	"pipemr/internal/glob"
	"pipemr/internal/limits"
)

// input reads the input's settings. plainText tells TextInputFormat from the other
// formats that key lines by offset, since only its keys are hidden by default.
func (b *builder) input() (in Input, plainText bool) {
	for _, list := range b.line.values["input"] {
		in.Patterns = append(in.Patterns, glob.SplitList(list)...)
	}
	recursive, skip := b.flag(recursiveInput, false), b.flag(ignoreSubfolders, false)
	if recursive {
		in.Subfolders = ReadSubfolders
	} else if skip {
		in.Subfolders = SkipSubfolders
	}

	class := b.class("-inputformat", b.line.first("inputformat"), "TextInputFormat", "KeyValueTextInputFormat", "NLineInputFormat",
		"CombineTextInputFormat", "SequenceFileInputFormat", "SequenceFileAsTextInputFormat", "AutoInputFormat", "StreamInputFormat")
	if b.line.has("inputreader") {
		if class != "TextInputFormat" && class != "StreamInputFormat" {
			b.fail(fmt.Errorf("-inputreader cannot be used with -inputformat %s", class))
		}
		class = "StreamInputFormat"
	}
	switch class {
	case "StreamInputFormat":
		in.Format = b.reader(b.line.first("inputreader"))
	case "SequenceFileInputFormat", "SequenceFileAsTextInputFormat":
		in.Format = format.Spec{Name: format.Seq, AsText: class == "SequenceFileAsTextInputFormat"}
	case "KeyValueTextInputFormat":
		in.Format = b.lines(format.Text, "")
		in.Format.Sep = b.separator(keyValueSeparator, "\t")[:1]
	case "NLineInputFormat":
		in.Format, in.LinesPerSplit = b.lines(format.Offsets, ""), b.count(linesPerMap, 1, 1)
		return in, false
	default:
		in.Format = b.lines(format.Offsets, b.separator(recordDelimiter, ""))
		in.Combine, in.Sniff = class == "CombineTextInputFormat", class == "AutoInputFormat"
	}
	in.MinSplit, in.MaxSplit, in.WantedSplits = b.size(minSplit), b.size(maxSplit), b.count(jobMaps, 0, 0)
	in.BlockSize = cmp.Or(b.size(localBlockSize), b.size(hdfsBlockSize))
	return in, class == "TextInputFormat"
}

func (b *builder) lines(name format.Name, delimiter string) format.Spec {
	spec := format.Spec{Name: name, CR: delimiter == "", Delimiter: delimiter}
	if limit := b.count(maxLineLength, 0, 1); limit < math.MaxInt32 {
		spec.SkipLonger = limit
	}
	return spec
}

// reader reads the value of -inputreader.
func (b *builder) reader(value string) format.Spec {
	words := strings.Split(value, ",")
	b.class("-inputreader", words[0], "StreamXmlRecordReader", "StreamXmlRecord")
	spec := format.Spec{Name: format.XML, Begin: b.get(xmlBegin), End: b.get(xmlEnd)}
	for _, word := range words[1:] {
		switch name, mark, _ := strings.Cut(word, "="); name {
		case "begin":
			spec.Begin = mark
		case "end":
			spec.End = mark
		case "slowmatch":
			if strings.EqualFold(mark, "true") {
				b.fail(errors.New("-inputreader: slowmatch is not supported; give the marks as plain text"))
			}
		default:
			b.warn("-inputreader: %s has no effect", word)
		}
	}
	if spec.Begin == "" || spec.End == "" {
		b.fail(errors.New("-inputreader needs both marks, as in StreamXmlRecordReader,begin=<page>,end=</page>"))
	}
	return spec
}

// SplitSize is the size of a split, for input of total bytes. Unless the job asks
// for a number of maps it does not depend on total, so a new file moves no split.
func (in Input) SplitSize(total int64) int64 {
	const usual, hadoopBlock = 32 * limits.MiB, 128 * limits.MiB
	size := cmp.Or(in.MaxSplit, in.BlockSize, usual)
	if n := int64(in.WantedSplits); n > 0 {
		size = min((total+n-1)/n, cmp.Or(in.MaxSplit, in.BlockSize, hadoopBlock))
	}
	return max(size, in.MinSplit, 1)
}
