package main

import (
	"pipemr/internal/cli"
	"pipemr/internal/job"
)

var command = cli.Command{
	Name:    "streamjob",
	Summary: "run a Hadoop Streaming job without Hadoop",
	Usage: []string{
		"-input PATH -output DIR [-mapper CMD] [-reducer CMD] [OPTION...]",
		"dumptb PATH",
		"loadtb PATH",
	},
	Description: `Runs a MapReduce job from Hadoop Streaming's command line, and writes the bytes that Hadoop would. Each split of the input goes through the mapper; its lines are partitioned and sorted by the text before their first tab; each partition goes through the reducer into a part file. Records with equal keys arrive in byte order.

Options with one hyphen are Hadoop's, and may stand in any order. Commands run without a shell, and are checked before any work. A task gets four attempts. The output folder appears by one rename once all tasks have succeeded; a failed job leaves nothing, and ends with a report and a command that replays the task.

dumptb writes text files and SequenceFiles to standard output as typed bytes. loadtb stores typed bytes from standard input as a SequenceFile.`,
	Examples: []cli.Example{
		{What: "Count words", Line: `streamjob -input books -output counts -mapper "awk '{for (i = 1; i <= NF; i++) print \$i}'" -reducer 'uniq -c'`},
		{What: "Ship two scripts, and use four reducers", Line: "streamjob -files map.py,reduce.py -input 'logs/*.gz' -output out -mapper map.py -reducer reduce.py -numReduceTasks 4"},
		{What: "Check that a job does not depend on how it is run", Line: "streamjob --verify -input logs -output out -mapper ./map.py -combiner ./sum.py -reducer ./sum.py"},
		{What: "Run on a Slurm cluster", Line: "streamjob --slurm --sbatch '--partition=short --mem=4G' -input logs -output out -mapper ./map.py -reducer ./reduce.py -numReduceTasks 20"},
		{What: "Each night, map only the new logs and replace the result", Line: "streamjob --quiet --overwrite --cache cache -input logs -output totals -mapper ./map.py -reducer aggregate"},
	},
	Statuses: []cli.ExitStatus{
		{Code: "0", Meaning: "The output is published."},
		{Code: "1", Meaning: "A usage error, a command or shipped file that is missing, or a task that failed."},
		{Code: "3", Meaning: "--verify found a change that alters the output. It gives 0 if none does."},
		{Code: "5", Meaning: "The input is missing or holds a folder; or the output exists, is being made by another job, or cannot be created."},
		{Code: "128+n", Meaning: "Ended by signal n."},
	},
	UsageStatus: job.StatusFailed,
	Graceful:    true,
}
