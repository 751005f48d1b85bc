package outdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pipemr/internal/compress"
	"pipemr/internal/hadoopconf"
	"pipemr/internal/partition"
)

// The manifest is its header and then each path in the output, all ended by NULs.
const (
	manifestName   = ".pipemr-manifest"
	manifestHeader = "pipemr manifest 1"
)

// contents lists all below dir, as find does from within it.
func contents(dir string) (names []string, err error) {
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if path != dir {
			names = append(names, "."+strings.TrimPrefix(path, dir))
		}
		return err
	})
	return names, err
}

// foreign returns a path in dir that no job is known to have written, or "".
func foreign(dir string) (string, error) {
	names, err := contents(dir)
	if err != nil {
		return "", err
	}
	ours := plainOutput(names)
	manifest, err := os.ReadFile(filepath.Join(dir, manifestName))
	if listed, ok := strings.CutPrefix(string(manifest), manifestHeader+"\x00"); ok {
		ours = map[string]bool{"./" + manifestName: true}
		for name := range strings.SplitSeq(listed, "\x00") {
			ours[name] = true
		}
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, name := range names {
		if !ours[name] {
			return strings.TrimPrefix(name, "./"), nil
		}
	}
	return "", nil
}

// plainOutput picks the names that any finished job has, Hadoop's too: the marker,
// consecutive parts, and their checksum files.
func plainOutput(names []string) map[string]bool {
	ours := map[string]bool{}
	if !slices.Contains(names, "./"+hadoopconf.SuccessMarker) {
		return ours
	}
	accept := func(name string) { ours["./"+name], ours["./."+name+".crc"] = true, true }
	accept(hadoopconf.SuccessMarker)
	output := hadoopconf.Output{}
	present := make(map[string]bool, len(names))
	for _, name := range names {
		if present[name] = true; strings.HasPrefix(name, "./"+partition.PartName(0)) && !present["./"+partition.PartName(0)] {
			output.Codec = compress.ForPath(name)
		}
	}
	for part := 0; present["./"+output.PartFile(part)]; part++ {
		accept(output.PartFile(part))
	}
	return ours
}

// writeManifest lists dir's contents in it, unless they speak for themselves.
func writeManifest(dir string) error {
	if name, err := foreign(dir); name == "" {
		return err
	}
	names, err := contents(dir)
	if err != nil {
		return err
	}
	manifest := strings.Join(append([]string{manifestHeader}, names...), "\x00") + "\x00"
	return os.WriteFile(filepath.Join(dir, manifestName), []byte(manifest), 0o666)
}
