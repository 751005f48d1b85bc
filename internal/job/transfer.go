package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"pipemr/internal/hadoopconf"
	"pipemr/internal/hadoopfs"
	"pipemr/internal/job/runner"
	"pipemr/internal/job/splits"
	"pipemr/internal/scratch"
)

// Dump writes the pairs of each file that a path stands for, as typed bytes.
func Dump(ctx context.Context, transfer *hadoopconf.Transfer, fsys *hadoopfs.FS, stdout io.Writer) error {
	files, err := splits.List(ctx, hadoopconf.Input{Patterns: []string{transfer.Path}}, fsys)
	if err != nil {
		return err
	}
	for _, file := range files {
		from, err := splits.Sniff(file.Path, transfer.Format)
		if err != nil {
			return err
		}
		if err := convert(ctx, runner.IO{Stdout: stdout}, file.Path, "--from", from.String(), "--to", "typedbytes"); err != nil {
			return err
		}
	}
	return nil
}

// Load stores typed bytes as a new SequenceFile.
func Load(ctx context.Context, transfer *hadoopconf.Transfer, fsys *hadoopfs.FS, stdin io.Reader) error {
	path, err := resolve(fsys, transfer.Path)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s already exists", transfer.Path)
	} else if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// kvconv's -o would compress the whole file if its name looked like a codec's.
	return scratch.WriteFile(path, func(file *scratch.File) error {
		return convert(ctx, runner.IO{Stdin: stdin, Stdout: file}, "--from", "typedbytes", "--to", transfer.Format.String())
	})
}

func convert(ctx context.Context, streams runner.IO, args ...string) error {
	_, err := runner.Run(ctx, runner.Task{Pipelines: []runner.Pipeline{{{Role: runner.Read, Filter: "kvconv", Args: args}}}}, streams)
	if failure, ok := errors.AsType[*runner.Failure](err); ok {
		return errors.New(failure.Message) // there is only one stage
	}
	return err
}
