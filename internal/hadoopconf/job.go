// Package hadoopconf is the only place that knows Hadoop's options, properties,
// classes, task variables and counter names. It turns a Hadoop Streaming command
// line into a Job, which says the same in the terms of the filters, and into
// warnings about all that has no effect. It reads no file but those of -conf.
package hadoopconf

import (
	"time"

	"pipemr/internal/compress"
	"pipemr/internal/format"
)

// Job is a checked description of a streaming job. Its paths are as the user
// wrote them.
type Job struct {
	Name     string
	Input    Input
	Mapper   Step
	Combiner *Step // nil if there is none
	Reducer  Step  // unused if Reducers is 0
	Reducers int

	Partitioner Partitioner
	Order       *KeyFields // nil is the order of the key's type
	Output      Output
	Shipped     []Shipped

	MapAttempts, ReduceAttempts int
	IdleTimeout                 time.Duration // 0 is none
	AnyExit                     bool          // no exit status fails a task
	ReporterPrefix              string        // "" is the usual one
	MaxCounters                 int
	Verbose                     bool

	Warnings []string

	properties []string // as variables
	cmdenv     []string
}

// Input says which files a job reads, and how they are split.
type Input struct {
	Patterns   []string
	Subfolders Subfolders
	Format     format.Spec
	// Sniff makes a file that starts like a SequenceFile one, whatever Format says.
	Sniff bool

	LinesPerSplit int  // if not 0, it alone decides the splits
	Combine       bool // a split may hold several files

	MinSplit, MaxSplit, BlockSize int64 // 0 if not set; see SplitSize
	WantedSplits                  int
}

// Subfolders says what becomes of a folder inside an input folder.
type Subfolders uint8

// The ways to treat subfolders.
const (
	RefuseSubfolders Subfolders = iota
	ReadSubfolders
	SkipSubfolders
)

// Builtin names a step that the filters do without a command, as --builtin does.
type Builtin string

// The built-in steps.
const (
	Identity         Builtin = "identity"
	Tokens           Builtin = "tokens"
	Fields           Builtin = "fields"
	LongSum          Builtin = "longsum"
	Aggregate        Builtin = "aggregate"
	AggregateCombine Builtin = "aggregate-combine"
)

// Step is a mapper, combiner or reducer: a Command, or else a Builtin.
type Step struct {
	Command []string
	In, Out format.Spec // what Command reads and writes

	Builtin              Builtin
	Selection, Separator string // of Fields
	MaxUnique            int    // of the aggregates; 0 is no limit
}

// KeyFields picks parts of a key, in Hadoop's notation.
type KeyFields struct{ Options, Separator string }

// Partitioner says which reducer gets a key. The zero value hashes all of it.
type Partitioner struct {
	Fields *KeyFields
	Bounds string // a SequenceFile of split points
}

// Output says where and how a job writes.
type Output struct {
	Path    string
	Format  format.Spec
	Codec   *compress.Codec // of whole part files; nil is none
	Discard bool            // no part files at all
	Lazy    bool            // no part file without records
	Marker  bool            // write SuccessMarker
}

// Shipped is a file, folder or archive that appears in the tasks' folder.
type Shipped struct {
	Source  string
	Name    string
	Archive bool
	// InFS says that a Source without a scheme is in the job's file system, as its
	// input is, rather than on the local disk.
	InFS bool
}

// The cures that messages about a running job offer.
const (
	SubfolderCure = "read subfolders with -D " + recursiveInput + "=true, or skip them with -D " + ignoreSubfolders + "=true"
	ExitCure      = "-D " + exitIsFailure + "=false accepts any exit status"
	TimeoutCure   = "raise -D " + taskTimeout + " (milliseconds; 0 is never), or print reporter:status: lines on stderr"
	CountersCure  = "raise -D " + maxCounters

	WholeFilesCure    = "keep files whole with -D " + minSplit + "=9223372036854775807"
	SecondarySortCure = "move the field that orders them into the key, with -D " + mapKeyFields + "=2 and KeyFieldBasedPartitioner"
)

// Job checks the command line and describes its job.
func (c *CommandLine) Job() (*Job, error) {
	b := builder{properties: newProperties(c), line: c}
	job := b.build()
	if b.err != nil {
		return nil, b.err
	}
	return job, nil
}
