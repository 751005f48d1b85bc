package main

import (
	"archive/tar"
	"os"
	"strings"
	"syscall"
	"testing"

	"pipemr/internal/shell"
	"pipemr/internal/testkit"
	"pipemr/internal/testkit/sshd"
)

// listing describes all in a folder: names, modes, link targets and contents.
func (s site) listing(dir string) string {
	return sorted(testkit.Output(s, dir, "", "sh", "-c",
		`find . -mindepth 1 -exec sh -c 'for f; do echo "$f $(ls -ld "$f" | cut -c1-10) $(readlink "$f"; [ -f "$f" ] && cksum <"$f")"; done' sh {} +`))
}

func TestCopiesKeepNamesModesAndLinks(t *testing.T) {
	s := newSite(t, sshd.Options{})
	const name = "-it's $(a) \xb5*"
	source := s.TempDir() + "/" + name
	s.write(source+"/data", noise(3<<20))
	s.write(source+"/.hidden/"+strings.Repeat("long", 40), "")
	s.must(os.Chmod(s.write(source+"/run", "#!/bin/sh"), 0o750))
	s.must(os.Mkdir(source+"/empty", 0o500))
	s.must(os.Symlink("missing", source+"/link"))
	for _, host := range s.logins() {
		there, back := s.Home+"/"+host, s.TempDir()
		for range 2 { // the second time, all is there already
			s.output("", "--hostnames", host, "--put", source, "~/"+host+"/")
			s.equal(s.listing(there+"/"+name), s.listing(source))
			s.output("", "--hostnames", host, "--get", there+"/"+name, there+"/"+name+"/run", back)
			s.equal(s.listing(back+"/"+host+"/"+name), s.listing(source))
			s.equal(s.read(back+"/"+host+"/run"), "#!/bin/sh")
		}
		s.output("", "--hostnames", host, "--put", source+"/run", there+"/renamed")
		s.output("", "--hostnames", host, "--put", source+"/run", there)
		s.equal(testkit.Output(t, there, "", "ls", "-A"), name+"\nrenamed\nrun\n")
	}
}

func TestFailedCopiesLeaveNothing(t *testing.T) {
	s := newSite(t, sshd.Options{})
	source := s.TempDir()
	s.write(source+"/a", noise(1<<20))
	s.must(syscall.Mkfifo(source+"/z", 0o600))
	s.fails(s.run("", "--hostnames", "h", "--put", source, s.Home+"/copy"), 1, "not a file, folder or link")
	s.fails(s.run("", "--hostnames", "h", "--put", source+"/a", s.Home+"/no/such"), 1, "no such folder")
	s.fails(s.run("", "--hostnames", "h", "--put", "missing", s.Home), 2, "missing")
	s.fails(s.run("", "--hostnames", "h", "--get", source+"/a", source+"/missing", s.Home), 1, "missing: no such file")
	s.equal(s.listing(s.Home), "")
}

func TestNamesFromAHostStayInTheFolder(t *testing.T) {
	dir := t.TempDir()
	s := newSite(t, sshd.Options{Settings: []string{"ForceCommand cat " + shell.Quote(dir+"/answer.tar")}})
	outside := t.TempDir()
	s.write(outside+"/secret", "secret")
	before := s.listing(outside)
	for _, headers := range [][]tar.Header{
		{{Name: "../../../../../../../.." + outside + "/escaped"}},
		{{Name: outside + "/escaped"}},
		{{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "link/escaped"}},
		{{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside + "/secret"}, {Name: "link"}},
		{{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "link", Typeflag: tar.TypeDir}},
		{{Name: "link", Typeflag: tar.TypeLink, Linkname: outside + "/secret"}},
	} {
		var answer strings.Builder
		archive := tar.NewWriter(&answer)
		for _, header := range headers {
			s.must(archive.WriteHeader(&header))
		}
		s.must(archive.Close())
		s.write(dir+"/answer.tar", answer.String())
		s.fails(s.run("", "--hostnames", "h", "--get", "link", s.Home), 1, "receive")
		s.equal(s.listing(s.Home)+s.listing(outside), before)
	}
}
