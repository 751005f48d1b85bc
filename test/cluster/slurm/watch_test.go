//go:build cluster

package slurm

func verifyAndReport(u *user) {
	job := words("--report run.json -input in -output out -mapper cat -numReduceTasks 0")
	u.wantMatch(u.run(0, append(job, "--verify")...).Stdout, `^other split bounds: same$`)
	u.wantAbsent("out")

	u.run(0, job...)
	u.wantMatch(u.read("run.json"), `"host": "n\d"`)
}
