package verify

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"

	"pipemr/internal/compress"
	"pipemr/internal/format"
	"pipemr/internal/input"
	"pipemr/internal/job"
	"pipemr/internal/job/splits"
)

// A sample draws on so many splits at most, and on so many files of a combined one.
const (
	maxSplits = 12
	maxPieces = 3
)

// sample is a part of a job's input: the starts of some of its splits. It names
// the real files, so that tasks see their names and run where they are.
type sample struct {
	plan   *job.Plan
	splits []splits.Split
	// shortened says that it ends in the middle of some split.
	shortened bool
}

// newSample takes about budget bytes. What small splits leave goes to the others.
func newSample(plan *job.Plan, budget int64) sample {
	s := sample{plan: plan, splits: choose(plan.Splits)}
	bySize := make([]*splits.Split, len(s.splits))
	for i := range s.splits {
		bySize[i] = &s.splits[i]
	}
	slices.SortStableFunc(bySize, func(a, b *splits.Split) int { return cmp.Compare(a.Size(), b.Size()) })
	for i, split := range bySize {
		share := max(1, budget/int64(len(bySize)-i))
		s.shortened = s.shortened || split.Size() > share
		*split = s.shorten(*split, share)
		budget -= min(share, split.Size())
	}
	return s
}

// caveat ends the message about a job that fails on the sample.
func (s sample) caveat() string {
	if !s.shortened {
		return ""
	}
	return "\n  hint: the sample holds only the start of some files; if the job needs them whole, raise --sample-size"
}

// choose spreads its picks over all the splits. The first split of each folder has
// priority, since the sides of a join are often folders of very unequal size.
func choose(all []splits.Split) (chosen []splits.Split) {
	picks, folders := map[int]bool{}, map[string]bool{}
	for n := 0; n < len(all) && len(picks) < maxSplits/3; n++ {
		if folder := filepath.Dir(all[n].Pieces[0].File.Path); !folders[folder] {
			folders[folder], picks[n] = true, true
		}
	}
	spread := maxSplits - len(picks)
	for i := range spread {
		picks[(len(all)-1)*(i+1)/spread] = true
	}
	for n, split := range all {
		if picks[n] || len(all) <= maxSplits {
			chosen = append(chosen, split)
		}
	}
	return chosen
}

// shorten returns about the first size bytes of a split.
func (s sample) shorten(split splits.Split, size int64) splits.Split {
	split.Pieces = split.Pieces[:min(len(split.Pieces), maxPieces)]
	for len(split.Pieces) > 1 && (split.Size() > size || slices.ContainsFunc(split.Pieces, isCompressed)) {
		split.Pieces = split.Pieces[:len(split.Pieces)-1]
	}
	piece := split.Pieces[0]
	_, start, length := split.Bounds()
	switch {
	case len(split.Pieces) > 1, length <= size && (piece.Range != nil || !isCompressed(piece)):
		return split
	case s.plan.Input.LinesPerSplit > 0:
		// An inexact range owns the lines that start after its own start.
		return within(split, input.Range{Start: max(0, start-1), Length: size})
	case hasRanges(split):
		return within(split, input.Range{Start: start, Length: size})
	}
	if end := lastRecordEnd(split, size); end > 0 {
		return within(split, input.Range{Length: end, Exact: true})
	}
	return split
}

func isCompressed(piece input.Split) bool { return compress.ForPath(piece.File.Path) != nil }

// hasRanges reports whether the split's file can be read from and to any offset,
// if only by unpacking all before it. It opens no file that is on a host.
func hasRanges(split splits.Split) bool {
	file := split.Pieces[0].File
	if split.Format.Name != format.Seq || split.Hosts == nil && isBareSeq(file.Path) {
		file.Path = ""
	}
	ok, _ := input.Splittable(file, input.Options{Format: split.Format})
	return ok
}

// isBareSeq reports whether a file is a SequenceFile as it stands, whatever its extension.
func isBareSeq(path string) bool {
	spec, _ := splits.Sniff(path, format.Spec{}) // the task will say why it cannot be read
	return spec.Name == format.Seq
}

func within(split splits.Split, part input.Range) splits.Split {
	split.Pieces = []input.Split{{File: split.Pieces[0].File, Range: &part}}
	return split
}

// lastRecordEnd is for records that must be found from the start of the file. It
// returns where the last one in the first size bytes ends, or 0 for the whole file.
func lastRecordEnd(split splits.Split, size int64) int64 {
	path, mark := split.Pieces[0].File.Path, []byte(cmp.Or(split.Format.End, split.Format.Delimiter))
	if split.Hosts != nil || len(mark) == 0 {
		return 0
	}
	var stream io.ReadCloser
	stream, err := os.Open(path)
	if err != nil {
		return 0 // the task will say why
	}
	defer stream.Close()
	if codec := compress.ForPath(path); codec != nil {
		if stream, err = codec.NewReader(stream); err != nil {
			return 0
		}
		defer stream.Close()
	}
	head, _ := io.ReadAll(io.LimitReader(stream, size))
	if int64(len(head)) < size {
		return 0
	}
	end := 0
	for rest, found := head, true; found; {
		end = len(head) - len(rest)
		_, rest, found = bytes.Cut(rest, mark)
	}
	return int64(end)
}

// recut returns the same records in other splits, or nil if the job would never
// cut them otherwise, however its files grew.
func (s sample) recut() (others []splits.Split) {
	for _, split := range s.splits {
		for i := range split.Pieces {
			alone := split
			alone.Pieces = split.Pieces[i : i+1]
			others = append(others, s.cut(alone)...)
		}
	}
	if len(others) == len(s.splits) {
		return nil
	}
	return others
}

// cut divides a split of one piece into up to three, none of them empty.
func (s sample) cut(split splits.Split) (parts []splits.Split) {
	piece := split.Pieces[0]
	if !hasRanges(split) || s.plan.Input.LinesPerSplit > 0 || piece.File.Size <= s.plan.Input.MinSplit ||
		isCompressed(piece) && !s.plan.SplitCompressed {
		return []splits.Split{split}
	}
	_, start, length := split.Bounds()
	end := start + length
	// The first cut leaves one record alone, which parts a title from its rows and
	// tears a record of several lines, however many those are.
	cuts := []int64{start + 1, start + min(length, piece.File.Size)*3/7}
	if start > 0 {
		cuts = cuts[1:]
	}
	for _, at := range cuts {
		before, after := input.Range{Start: start, Length: at - start}, input.Range{Start: at, Length: end - at}
		if start < at && at < end && hasRecords(within(split, before)) && hasRecords(within(split, after)) {
			parts, start = append(parts, within(split, before)), at
		}
	}
	if parts == nil {
		return []splits.Split{split}
	}
	return append(parts, within(split, input.Range{Start: start, Length: end - start}))
}

func hasRecords(split splits.Split) bool {
	if split.Hosts != nil {
		return true // we cannot look, and a job's own splits may be empty too
	}
	reader, err := input.Open(split.Pieces[0], split.Options())
	if err != nil {
		return false
	}
	defer reader.Close()
	_, err = reader.Next(nil)
	return err == nil
}
