package hadoopconf

// The properties that have an effect, by their new names.
const (
	jobName    = "mapreduce.job.name"
	jobReduces = "mapreduce.job.reduces"
	jobMaps    = "mapreduce.job.maps"

	ignoreKey      = "stream.map.input.ignoreKey"
	exitIsFailure  = "stream.non.zero.exit.is.failure"
	reporterPrefix = "stream.stderr.reporter.prefix"
	truncateLimit  = "stream.jobconf.truncate.limit"
	taskTimeout    = "mapreduce.task.timeout"
	mapAttempts    = "mapreduce.map.maxattempts"
	reduceAttempts = "mapreduce.reduce.maxattempts"
	maxCounters    = "mapreduce.job.counters.max"

	mapInput              = "stream.map.input"
	mapOutput             = "stream.map.output"
	reduceInput           = "stream.reduce.input"
	reduceOutput          = "stream.reduce.output"
	mapInputSeparator     = "stream.map.input.field.separator"
	mapOutputSeparator    = "stream.map.output.field.separator"
	reduceInputSeparator  = "stream.reduce.input.field.separator"
	reduceOutputSeparator = "stream.reduce.output.field.separator"
	mapKeyFields          = "stream.num.map.output.key.fields"
	reduceKeyFields       = "stream.num.reduce.output.key.fields"

	keyFieldSeparator  = "mapreduce.map.output.key.field.separator"
	partitionerClass   = "mapred.partitioner.class"
	partitionerOptions = "mapreduce.partition.keypartitioner.options"
	partitionFields    = "num.key.fields.for.partition"
	partitionFile      = "mapreduce.totalorderpartitioner.path"
	comparatorClass    = "mapreduce.job.output.key.comparator.class"
	comparatorOptions  = "mapreduce.partition.keycomparator.options"

	recursiveInput    = "mapreduce.input.fileinputformat.input.dir.recursive"
	ignoreSubfolders  = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"
	minSplit          = "mapreduce.input.fileinputformat.split.minsize"
	maxSplit          = "mapreduce.input.fileinputformat.split.maxsize"
	hdfsBlockSize     = "dfs.blocksize"
	localBlockSize    = "fs.local.block.size"
	keyValueSeparator = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
	linesPerMap       = "mapreduce.input.lineinputformat.linespermap"
	maxLineLength     = "mapreduce.input.linerecordreader.line.maxlength"
	recordDelimiter   = "textinputformat.record.delimiter"
	xmlBegin          = "stream.recordreader.begin"
	xmlEnd            = "stream.recordreader.end"

	selectionSeparator = "mapreduce.fieldsel.data.field.separator"
	mapSelection       = "mapreduce.fieldsel.map.output.key.value.fields.spec"
	reduceSelection    = "mapreduce.fieldsel.reduce.output.key.value.fields.spec"
	maxUniqueValues    = "aggregate.max.num.unique.values"

	outputSeparator = "mapreduce.output.textoutputformat.separator"
	markSuccess     = "mapreduce.fileoutputcommitter.marksuccessfuljobs"
	compressOutput  = "mapreduce.output.fileoutputformat.compress"
	outputCodec     = "mapreduce.output.fileoutputformat.compress.codec"
	compressionType = "mapreduce.output.fileoutputformat.compress.type"
	seqBlockSize    = "io.seqfile.compress.blocksize"
	loadCompression = "io.seqfile.compression.type"
)

// property is what is known of a name.
type property struct {
	old     string // its Hadoop 1 name
	initial string // its default, which tasks see in their environment
	// needs is what a job must have for the property to count. If it is "" and the
	// job never reads the property, that is tuning for Hadoop itself.
	needs string
}

const (
	needsKeyPartitioner = "-partitioner " + lib + "KeyFieldBasedPartitioner and reducers"
	needsTextMapper     = "a mapper command with the text protocol"
	needsTextReducer    = "a reducer or combiner command with the text protocol"
	needsReducerCommand = "a reducer or combiner command"
	needsSelection      = lib + "FieldSelectionMapReduce"
	needsCompression    = compressOutput + "=true"
	needsSplits         = "an input format that splits by size"
	// harmless marks what Hadoop needs to be told and we find out by ourselves.
	harmless = "-"
)

var known = map[string]property{
	jobName:    {old: "mapred.job.name", initial: DefaultName},
	jobReduces: {old: "mapred.reduce.tasks", initial: "1"},
	jobMaps:    {old: "mapred.map.tasks", needs: needsSplits},

	ignoreKey:      {needs: needsTextMapper},
	exitIsFailure:  {},
	reporterPrefix: {},
	truncateLimit:  {},
	taskTimeout:    {old: "mapred.task.timeout", initial: "600000"},
	mapAttempts:    {old: "mapred.map.max.attempts", initial: "4"},
	reduceAttempts: {old: "mapred.reduce.max.attempts", initial: "4"},
	maxCounters:    {old: "mapreduce.job.counters.limit", initial: "120"},

	mapInput:              {needs: "a mapper command"},
	mapOutput:             {needs: "a mapper command"},
	reduceInput:           {needs: needsReducerCommand},
	reduceOutput:          {needs: needsReducerCommand},
	mapInputSeparator:     {needs: "a mapper command that is given keys as text"},
	mapOutputSeparator:    {needs: needsTextMapper},
	reduceInputSeparator:  {needs: needsTextReducer},
	reduceOutputSeparator: {needs: needsTextReducer},
	mapKeyFields:          {needs: needsTextMapper},
	reduceKeyFields:       {needs: needsTextReducer},

	keyFieldSeparator: {old: "map.output.key.field.separator",
		needs: "KeyFieldBasedPartitioner or KeyFieldBasedComparator; a mapper's lines are cut at " + mapOutputSeparator},
	partitionerClass:   {needs: "reducers"},
	partitionerOptions: {old: "mapred.text.key.partitioner.options", needs: needsKeyPartitioner},
	partitionFields:    {needs: needsKeyPartitioner},
	partitionFile:      {old: "total.order.partitioner.path", needs: "-partitioner " + lib + "TotalOrderPartitioner and several reducers"},
	comparatorClass:    {old: "mapred.output.key.comparator.class", needs: "reducers"},
	comparatorOptions:  {old: "mapred.text.key.comparator.options", needs: comparatorClass + "=" + lib + "KeyFieldBasedComparator and reducers"},

	recursiveInput:    {old: "mapred.input.dir.recursive"},
	ignoreSubfolders:  {},
	minSplit:          {old: "mapred.min.split.size", initial: "0", needs: needsSplits},
	maxSplit:          {old: "mapred.max.split.size", needs: needsSplits},
	hdfsBlockSize:     {old: "dfs.block.size", needs: needsSplits},
	localBlockSize:    {needs: needsSplits},
	keyValueSeparator: {old: "key.value.separator.in.input.line", needs: "-inputformat KeyValueTextInputFormat"},
	linesPerMap:       {old: "mapred.line.input.format.linespermap", initial: "1", needs: "-inputformat " + lib + "NLineInputFormat"},
	maxLineLength:     {old: "mapred.linerecordreader.maxlength", needs: "input that is lines"},
	recordDelimiter:   {needs: "TextInputFormat or CombineTextInputFormat"},
	xmlBegin:          {needs: "-inputreader StreamXmlRecordReader"},
	xmlEnd:            {needs: "-inputreader StreamXmlRecordReader"},

	selectionSeparator: {old: "mapred.data.field.separator", needs: needsSelection},
	mapSelection:       {old: "map.output.key.value.fields.spec", needs: "-mapper " + needsSelection},
	reduceSelection:    {old: "reduce.output.key.value.fields.spec", needs: "-reducer " + needsSelection},
	maxUniqueValues:    {needs: "-reducer aggregate"},

	outputSeparator: {old: "mapred.textoutputformat.separator", needs: "text output with values"},
	markSuccess:     {},
	compressOutput:  {old: "mapred.output.compress", initial: "false", needs: "output files"},
	outputCodec:     {old: "mapred.output.compression.codec", initial: codecs + "DefaultCodec", needs: needsCompression},
	compressionType: {old: "mapred.output.compression.type", initial: "RECORD", needs: "SequenceFile output and " + needsCompression},
	seqBlockSize:    {needs: "SequenceFile output that is compressed in blocks"},
	loadCompression: {needs: "loadtb; a job's output follows " + compressionType},

	"mapreduce.job.output.key.class":   {old: "mapred.output.key.class", needs: harmless},
	"mapreduce.job.output.value.class": {old: "mapred.output.value.class", needs: harmless},
	"mapreduce.map.output.key.class":   {old: "mapred.mapoutput.key.class", needs: harmless},
	"mapreduce.map.output.value.class": {old: "mapred.mapoutput.value.class", needs: harmless},

	"mapreduce.task.io.sort.mb":            {old: "io.sort.mb", initial: "100"},
	"mapreduce.task.io.sort.factor":        {old: "io.sort.factor", initial: "10"},
	"mapreduce.map.failures.maxpercent":    {old: "mapred.max.map.failures.percent"},
	"mapreduce.reduce.failures.maxpercent": {old: "mapred.max.reduce.failures.percent"},
	"mapreduce.map.speculative":            {old: "mapred.map.tasks.speculative.execution", initial: "true"},
	"mapreduce.reduce.speculative":         {old: "mapred.reduce.tasks.speculative.execution", initial: "true"},
	"mapreduce.map.output.compress":        {old: "mapred.compress.map.output", initial: "false"},
	"mapreduce.map.output.compress.codec":  {old: "mapred.map.output.compression.codec"},
	"mapreduce.job.priority":               {old: "mapred.job.priority"},
	"mapreduce.job.queuename":              {old: "mapred.job.queue.name", initial: "default"},
	"mapreduce.map.memory.mb":              {old: "mapred.job.map.memory.mb"},
	"mapreduce.reduce.memory.mb":           {old: "mapred.job.reduce.memory.mb"},
	"mapreduce.map.java.opts":              {old: "mapred.map.child.java.opts"},
	"mapreduce.reduce.java.opts":           {old: "mapred.reduce.child.java.opts"},
}

// newName is the name that Hadoop 3 has for a property.
func newName(name string) string {
	for current, p := range known {
		if p.old == name && name != "" {
			return current
		}
	}
	return name
}

// DefaultName is the name of a job that was given none.
const DefaultName = "streamjob"
