package hadoopconf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"pipemr/internal/key"
)

// builder reads each property only where it has an effect.
type builder struct {
	*properties
	line *CommandLine
}

func (b *builder) build() *Job {
	if !b.line.has("input") || b.line.first("output") == "" {
		b.fail(errors.New("a job needs -input PATH and -output DIR; see streamjob --help"))
	}
	for _, option := range Options {
		// Most likely a shell variable that was not set.
		if option.arity != repeated && slices.ContainsFunc(b.line.values[option.Name], func(value string) bool { return strings.TrimSpace(value) == "" }) {
			b.fail(fmt.Errorf("-%s has an empty value; is a variable unset, or a space after a backslash that ends a line?", option.Name))
		}
	}
	b.override(jobReduces, "-numReduceTasks", b.line.first("numReduceTasks"))
	if b.line.first("reducer") == noReducer {
		b.override(jobReduces, "-reducer NONE", "0")
	}
	b.override(partitionerClass, "-partitioner", b.line.first("partitioner"))
	for _, stream := range []string{mapInput, mapOutput, reduceInput, reduceOutput} {
		b.override(stream, "-io", b.line.first("io"))
		if b.line.has("io") {
			b.protocol(stream) // check it, even for a step that the job lacks
		}
	}

	const maxTimeout = math.MaxInt64 / int64(time.Millisecond)
	job := &Job{
		Name:           b.get(jobName),
		Reducers:       b.count(jobReduces, 1, 0),
		Shipped:        b.shipped(),
		MapAttempts:    b.count(mapAttempts, 1, 1),
		ReduceAttempts: b.count(reduceAttempts, 1, 1),
		IdleTimeout:    time.Duration(min(max(b.number(taskTimeout, 0, math.MinInt64), 0), maxTimeout)) * time.Millisecond,
		AnyExit:        !b.flag(exitIsFailure, true),
		ReporterPrefix: b.get(reporterPrefix),
		MaxCounters:    b.count(maxCounters, 0, 0),
		Verbose:        b.line.has("verbose") || b.line.has("debug"),
	}
	b.mapSide(job)
	job.Partitioner = b.partitioner(job.Reducers)
	if job.Reducers > 0 {
		b.reduceSide(job)
		job.Order = b.order()
	} else {
		for _, option := range []string{"combiner", "reducer"} {
			if name := b.line.first(option); name != "" && name != noReducer {
				b.warn("-%s has no effect in a job with 0 reducers", option)
			}
		}
	}
	job.Output = b.output(job)
	job.properties, job.cmdenv = b.variables(), b.cmdenv()

	b.warnOfOptions(b.line)
	b.warnOfUnread()
	job.Warnings = b.warnings
	return job
}

// FileSystem is the URI that -fs gave, or "".
func (c *CommandLine) FileSystem() string {
	if uri := c.first("fs"); uri != "local" {
		return uri
	}
	return ""
}

func (b *builder) partitioner(reducers int) (p Partitioner) {
	if reducers == 0 && !b.line.has("partitioner") {
		return p
	}
	switch b.class(b.spelled(partitionerClass), b.get(partitionerClass), "HashPartitioner", "KeyFieldBasedPartitioner", "TotalOrderPartitioner") {
	case "KeyFieldBasedPartitioner":
		if n := b.count(partitionFields, 0, 0); n > 0 {
			p.Fields = &KeyFields{fmt.Sprintf("-k1,%d", n), b.separator(keyFieldSeparator, "\t")}
			if b.get(partitionerOptions) != "" {
				b.warn("%s is ignored, since %s is set", b.spelled(partitionerOptions), partitionFields)
			}
		} else {
			p.Fields = b.keyFields(partitionerOptions)
		}
	case "TotalOrderPartitioner":
		if reducers > 1 {
			p.Bounds = cmp.Or(b.get(partitionFile), "_partition.lst")
		}
	}
	return p
}

func (b *builder) order() *KeyFields {
	// Text's own comparator is the byte order that holds anyway.
	name := strings.TrimSpace(b.get(comparatorClass))
	if name == "" || name == "org.apache.hadoop.io.Text$Comparator" {
		return nil
	}
	b.class(b.spelled(comparatorClass), name, "KeyFieldBasedComparator")
	if fields := b.keyFields(comparatorOptions); fields.Options != "" {
		return fields
	}
	return nil
}

func (b *builder) keyFields(name string) *KeyFields {
	fields := &KeyFields{b.get(name), b.separator(keyFieldSeparator, "\t")}
	b.warnOfKeyOptions(name, fields.Options)
	options := key.Options{Fields: key.Fields{Hadoop: &fields.Options, Separator: &fields.Separator}}
	if _, err := key.NewEncoder(options, key.FirstField); err != nil {
		b.invalid(name, err)
	}
	return fields
}

// shipped gathers the files of all five options that ship them.
func (b *builder) shipped() (all []Shipped) {
	for _, option := range []string{"files", "archives", "file", "cacheFile", "cacheArchive"} {
		for _, list := range b.line.values[option] {
			items := strings.Split(list, ",")
			if option == "file" {
				items = []string{list}
			}
			for _, item := range items {
				if item == "" {
					continue
				}
				file := b.shippedItem(option, item)
				switch i := slices.IndexFunc(all, func(other Shipped) bool { return other.Name == file.Name }); {
				case i < 0:
					all = append(all, file)
				case path.Clean(all[i].Source) != path.Clean(file.Source):
					b.fail(fmt.Errorf("%s and %s would both be %s in the tasks' folder; rename one, as in -files PATH#NAME", all[i].Source, file.Source, file.Name))
				}
			}
		}
	}
	return all
}

func (b *builder) shippedItem(option, item string) Shipped {
	file := Shipped{Source: item, Archive: option == "archives" || option == "cacheArchive", InFS: strings.HasPrefix(option, "cache")}
	if i := strings.LastIndexByte(item, '#'); i >= 0 && option != "file" {
		file.Source, file.Name = item[:i], item[i+1:]
	}
	if file.Name == "" && file.InFS {
		b.fail(fmt.Errorf("-%s %s needs a name for the task, as in %[2]s#NAME", option, item))
	}
	file.Name = path.Clean(cmp.Or(file.Name, path.Base(file.Source)))
	if file.Name == "." || file.Name == ".." || strings.Contains(file.Name, "/") {
		b.fail(fmt.Errorf("-%s %s: %s cannot be a name in the tasks' folder; choose one, as in PATH#NAME", option, item, file.Name))
	}
	return file
}

func (b *builder) cmdenv() (env []string) {
	for _, entry := range b.line.values["cmdenv"] {
		if strings.Index(entry, "=") > 0 {
			env = append(env, entry)
		} else {
			b.warn("-cmdenv %s is ignored: write NAME=VALUE", entry)
		}
	}
	return env
}
