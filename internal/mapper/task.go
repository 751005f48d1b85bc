package mapper

import (
	"errors"
	"fmt"
	"io"
	"os"

	"pipemr/internal/child"
	"pipemr/internal/format"
	"pipemr/internal/input"
	"pipemr/internal/progress"
	"pipemr/internal/record"
	"pipemr/internal/relay"
	"pipemr/internal/stats"
)

// The variables in which a mapper finds the name of its file, as under Hadoop.
const (
	fileVariable    = "mapreduce_map_input_file"
	oldFileVariable = "map_input_file"
)

// task is the mapping of one split.
type task struct {
	slot  *relay.Slot
	file  input.File
	where string                // the split, for messages
	open  func() (*feed, error) // once for each attempt; nil if there is nothing to map
}

// feed is the input of one attempt. It is a record.Source.
type feed struct {
	src    record.Source
	form   format.Spec
	header *record.Block // goes before src, if not nil
	closer io.Closer     // may be nil
	drain  bool          // read src to its end even if the mapper does not

	stats   *stats.Collector
	started bool // the last block came from src
}

func readerFeed(reader *input.Reader, header *record.Block) *feed {
	return &feed{src: reader, form: reader.Format, header: header, closer: reader}
}

func (f *feed) Next(buf []byte) (record.Block, error) {
	if f.header != nil {
		block := *f.header
		block.Data, f.header = append(buf[:0], block.Data...), nil
		return block, nil
	}
	block, err := f.src.Next(buf)
	f.started = true
	f.stats.AddInput(block.Records, len(block.Data))
	f.stats.Update(func(r *stats.Report) { r.StoredBytes = progress.Advanced() })
	return block, err
}

// Verbatim implements child.FileBacked.
func (f *feed) Verbatim() *os.File {
	if backed, ok := f.src.(child.FileBacked); ok && f.started {
		return backed.Verbatim()
	}
	return nil
}

// perform runs a task that the queue has started, until it succeeds or is out of attempts.
func (r *run) perform(t task) error {
	for attempt := 1; ; attempt++ {
		counts := r.Stats
		if r.Retries > 0 && counts != nil {
			counts = &stats.Collector{} // a retried split counts once
		}
		err := r.attempt(t, counts)
		failed := commandFailed(err)
		if failed && attempt <= r.Retries {
			t.slot.Discard()
			continue
		}
		if counts != r.Stats {
			r.Stats.Merge(counts)
		}
		switch {
		case failed && attempt > 1:
			return fmt.Errorf("%s: %w, on the last of %d attempts", t.where, err, attempt)
		case failed:
			return fmt.Errorf("%s: %w", t.where, err)
		case err != nil:
			return err
		}
		return r.queue.Finish(t.slot)
	}
}

// commandFailed tells the faults of a command from those of our input and output.
func commandFailed(err error) bool {
	_, exited := errors.AsType[*child.ExitError](err)
	_, timedOut := errors.AsType[*child.TimeoutError](err)
	return exited || timedOut
}

func (r *run) attempt(t task, counts *stats.Collector) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	in, err := t.open()
	if err != nil || in == nil {
		return err
	}
	in.stats = counts
	form := r.Mapper.Form(in.form)
	write := func(block record.Block) error { return r.out.write(form, block) }
	err = r.Mapper.Transform(r.ctx, child.Call{Env: r.environment(t.file), Stats: counts}, in, in.form, func(block record.Block) error {
		counts.AddOutput(block.Records, len(block.Data))
		return r.queue.Emit(t.slot, write, block)
	})
	if err == nil && form.Name == format.Seq { // even without records, its classes are the output's
		err = r.queue.Emit(t.slot, write, record.Block{Framing: record.Pairs})
	}
	if err == nil && in.drain {
		err = skipRest(in.src)
	}
	if in.closer != nil {
		_ = in.closer.Close() // it was only read
	}
	return err
}

// environment names the input file, unless our caller has named it and knows better.
func (r *run) environment(file input.File) []string {
	if _, named := os.LookupEnv(fileVariable); named && (r.Whole || file.Path == input.Stdin) {
		return nil
	}
	return []string{fileVariable + "=" + file.Path, oldFileVariable + "=" + file.Path}
}
