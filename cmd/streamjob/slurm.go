package main

import (
	"errors"
	"fmt"

	"github.com/alecthomas/kong"

	"pipemr/internal/job"
	"pipemr/internal/job/slurm"
)

// SlurmOptions are the flags of a job on Slurm.
type SlurmOptions struct {
	Slurm  bool       `group:"On Slurm" help:"Run the tasks as Slurm job arrays, and wait for them. The nodes must see the input, and the output's parent folder or else --shared-dir. Nothing need be installed there."`
	Sbatch hyphenated `group:"On Slurm" placeholder:"OPTIONS" help:"Give these options to sbatch, as in '--partition=short --mem=4G'. They apply to each task. May be repeated."`

	ServeSlurm string `hidden:""` // slurm.ServeFlag
}

// hyphenated is the values of a repeated flag. In a plain slice, kong refuses those that look like flags.
type hyphenated []string

// Decode is a kong hook.
func (h *hyphenated) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("string")
	*h = append(*h, token.String())
	return err
}

// onSlurm is executor for --slurm.
func (o *options) onSlurm(jobs int) (job.Executor, error) {
	if o.HostOptions != (HostOptions{SharedDir: o.SharedDir}) {
		return nil, errors.New("--hosts, --hostnames, --input-on and --shuffle cannot be used with --slurm, whose nodes share their files")
	}
	options, err := slurm.ParseOptions(o.Sbatch)
	if err != nil {
		return nil, fmt.Errorf("--sbatch %w", err)
	}
	return slurm.New(slurm.Config{Options: options, SharedDir: o.SharedDir, Jobs: jobs}), nil
}
