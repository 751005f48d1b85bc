package main

import (
	"testing"

	"pipemr/internal/testkit"
)

func TestSpellingsOfGNUSort(t *testing.T) {
	testkit.NeedGNUSort(t)
	const files = `printf 'b 2=x,3\na 10=y,1\nA 1K=z,2\nb 2=x,3\n' >in; printf 'in\0in\0' >list; `
	for _, args := range []string{
		"--rev in", "--num --k=2 in", "--uniq in", "--stab --k 1,1 in", "--field-sep=, -k2 in", "--field-separator = -k2 in", "--human -k2 in",
		"--sort=n -k2 in", "--sort human -k2 in", "--check in", "--check=q in", "--check=diag in", "--ch=silent in", "--files0-from=list", "--files0 list",
		"--batch-size=4 in", "--compress-program gzip in", "-t, -t , -k2 in", "-t, -t= in", "-rt , --field-separator== in", "-o a -o b in",
		"-o --sort=x in && cat ./--sort=x", "-rtR -k2 in", "--ver in", "--s in", "in -r", "-r -- in",
	} {
		want := testkit.Run(t, t.TempDir(), "", "sh", "-c", files+"sort "+args)
		got := testkit.Run(t, t.TempDir(), "", "sh", "-c", files+"extsort "+args)
		if got.Stdout != want.Stdout || got.Status != want.Status {
			t.Errorf("extsort %s gives %+v, but sort gives %+v", args, got, want)
		}
	}
}
