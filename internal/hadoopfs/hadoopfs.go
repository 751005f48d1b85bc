// Package hadoopfs maps the names in Hadoop command lines to real paths.
//
// One local folder, the root, stands in for HDFS: /x, hdfs://host/x and relative
// names (under /user/NAME) all lie inside it, and no ".." or link leads out. Only
// a file: URI names a path elsewhere. Without a root, plain names are real paths
// and hdfs: URIs are refused. Cloud URIs are always refused.
package hadoopfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"pipemr/internal/glob"
	"pipemr/internal/scratch"
)

// RootVariable names the environment variable that chooses the root.
const RootVariable = "PIPEMR_FS_ROOT"

// FS resolves names.
type FS struct {
	root *os.Root // nil if there is none
	home string   // as seen inside the root
}

// DefaultRoot is the root that the environment asks for.
func DefaultRoot() (string, error) {
	if dir := os.Getenv(RootVariable); dir != "" {
		return dir, nil
	}
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; set %s to the folder that stands in for HDFS", err, RootVariable)
		}
		data = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(data, "pipemr", "fs"), nil
}

// Open returns the file system rooted at dir, which it creates along with the
// user's home folder. If dir is "" there is no root.
func Open(dir string) (*FS, error) {
	if dir == "" {
		return &FS{}, nil
	}
	f := &FS{home: path.Join("/user", userName())}
	absolute, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(absolute, 0o777)
	}
	if err == nil {
		f.root, err = os.OpenRoot(absolute)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w; set %s to another folder", dir, scratch.Cause(err), RootVariable)
	}
	_ = f.root.MkdirAll("."+f.home, 0o777) // a read-only root is still good for reading
	return f, nil
}

func userName() string {
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name
	}
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return cmp.Or(os.Getenv("USER"), strconv.Itoa(os.Getuid()))
}

// Root is the root's absolute path, or "".
func (f *FS) Root() string {
	if f.root == nil {
		return ""
	}
	return f.root.Name()
}

// Resolve returns the real path of a name such as -output takes. It need not exist.
func (f *FS) Resolve(name string) (string, error) {
	p, err := f.parse(name, f.root != nil)
	if err != nil {
		return "", err
	}
	return p.Real(), p.confined()
}

// ResolveLocal is Resolve for a name such as -files takes, which is a real path
// unless it is an hdfs: URI.
func (f *FS) ResolveLocal(name string) (string, error) {
	p, err := f.parse(name, false)
	if err != nil {
		return "", err
	}
	return p.Real(), p.confined()
}

// Glob returns the real paths that match one pattern such as -input takes, sorted.
func (f *FS) Glob(pattern string) ([]string, error) {
	matches, err := f.match(pattern, f.root != nil)
	// It may be no pattern at all: the second byte of a GBK character can be \, [ or {.
	if literal, bad := f.Resolve(pattern); len(matches) == 0 && bad == nil && glob.HasMeta(pattern) {
		if _, missing := os.Lstat(literal); missing == nil {
			return []string{literal}, nil
		}
	}
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(matches))
	for i, match := range matches {
		if err := match.confined(); err != nil {
			return nil, err
		}
		paths[i] = match.Real()
	}
	return paths, nil
}

// URI names a real path as Hadoop would: with hdfs: inside the root, else with file:.
func (f *FS) URI(real string) string {
	if absolute, err := filepath.Abs(real); err == nil {
		real = absolute
	}
	if inner, err := filepath.Rel(f.Root(), real); f.root != nil && err == nil && filepath.IsLocal(inner) {
		return "hdfs://localhost" + path.Join("/", inner)
	}
	return "file:" + real
}

// Path is a resolved name.
type Path struct {
	fs     *FS
	inside bool   // whether it lies in the root
	origin string // the scheme and host as written, if any
	name   string // the rest, as written
}

// String spells the path the way the user did.
func (p Path) String() string { return p.origin + p.name }

// inner is the path relative to the root. It starts with ".." if it climbs out.
func (p Path) inner() string {
	if path.IsAbs(p.name) {
		return path.Join(".", p.name)
	}
	return path.Join(".", p.fs.home, p.name)
}

// Real is the path on this machine.
func (p Path) Real() string {
	if !p.inside {
		return p.name
	}
	return filepath.Join(p.fs.Root(), p.inner())
}

// confined fails if following the path would lead out of the root.
func (p Path) confined() error {
	if !p.inside {
		return nil
	}
	_, err := p.fs.root.Stat(p.inner())
	if _, ordinary := errors.AsType[syscall.Errno](err); err == nil || ordinary {
		return nil
	}
	return p.escapes()
}

func (p Path) escapes() error {
	return fmt.Errorf("`%s': leads outside the file system in %s; name a real path with file:///PATH", p, p.fs.Root())
}

// parse reads a name, which without a scheme lies in the root if inside is set.
func (f *FS) parse(name string, inside bool) (Path, error) {
	if name == "" {
		return Path{}, errors.New("a path cannot be empty; is a variable unset, or a comma left over in a list?")
	}
	p := Path{fs: f, inside: inside, name: name}
	if scheme, host, rest, ok := cutURI(name); ok {
		p.origin, p.name, p.inside = name[:len(name)-len(rest)], cmp.Or(rest, "/"), scheme == "hdfs"
		switch {
		case scheme == "file" && host != "" && host != "localhost":
			return p, fmt.Errorf("%s names the host %s; a local path is written file:///PATH", name, host)
		case scheme == "hdfs" && f.root == nil:
			return p, fmt.Errorf("%s: there is no HDFS; give a local path, or run the job with pipemr's hadoop "+
				"command, which keeps such paths in a local folder (see pipemr-hadoop --help)", name)
		case scheme != "file" && scheme != "hdfs":
			return p, fmt.Errorf("%s: %s: storage is not supported; copy or mount the data and give a local path", name, scheme)
		}
	}
	if p.inside && !filepath.IsLocal(p.inner()) {
		return p, p.escapes()
	}
	return p, nil
}

// cutURI recognises SCHEME://HOST/PATH, file:/PATH and hdfs:/PATH. Any other
// colon is part of a file name.
func cutURI(name string) (scheme, host, rest string, ok bool) {
	scheme, rest, ok = strings.Cut(name, ":")
	scheme = strings.ToLower(scheme)
	if !ok || scheme == "" || strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789+-.") != "" {
		return "", "", "", false
	}
	if address, hasHost := strings.CutPrefix(rest, "//"); hasHost {
		host, _, _ = strings.Cut(address, "/")
		return scheme, host, address[len(host):], true
	}
	return scheme, "", rest, (scheme == "file" || scheme == "hdfs") && strings.HasPrefix(rest, "/")
}

// match returns the existing paths that match pattern, sorted and each once.
func (f *FS) match(pattern string, inside bool) ([]Path, error) {
	choices, err := glob.Alternatives(pattern)
	if err != nil {
		return nil, err
	}
	var matches []Path
	for _, choice := range choices {
		p, err := f.parse(choice, inside)
		if err != nil {
			return nil, err
		}
		names, err := p.expand()
		if err != nil {
			return nil, err
		}
		for _, p.name = range names {
			matches = append(matches, p)
		}
	}
	slices.SortFunc(matches, func(a, b Path) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(matches), nil
}

// expand takes p for a pattern, and returns the names that match.
func (p Path) expand() ([]string, error) {
	if !p.inside {
		return glob.Expand(p.name)
	}
	return glob.ExpandIn(rootTree{p.fs}, path.Clean(p.name))
}

// rootTree lets patterns see the root as a whole machine, with home as the working folder.
type rootTree struct{ fs *FS }

func (t rootTree) Open(name string) (*os.File, error) {
	p := Path{fs: t.fs, inside: true, name: name}
	if err := p.confined(); err != nil {
		return nil, err
	}
	return t.fs.root.OpenFile(p.inner(), os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

func (t rootTree) Lstat(name string) (fs.FileInfo, error) {
	p := Path{fs: t.fs, inside: true, name: name}
	info, err := t.fs.root.Lstat(p.inner())
	if _, ordinary := errors.AsType[syscall.Errno](err); err != nil && !ordinary {
		return nil, p.escapes()
	}
	return info, err
}
