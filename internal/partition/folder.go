package partition

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"pipemr/internal/format"
	"pipemr/internal/limits"
	"pipemr/internal/record"
	"pipemr/internal/scratch"
)

// PartName is the name of a numbered part's file.
func PartName(part int) string { return fmt.Sprintf("part-%05d", part) }

// fileName spells a key as a visible name within one folder. Distinct keys get distinct names.
func fileName(key []byte) string {
	const longest = 200
	var name []byte
	for i, c := range key[:min(len(key), longest+1)] {
		if c < ' ' || c == 0x7f || c == '/' || c == '%' || i == 0 && (c == '.' || c == '_' || c == '-') {
			name = fmt.Appendf(name, "%%%02X", c)
		} else {
			name = append(name, c)
		}
	}
	switch {
	case len(name) == 0:
		return "%empty"
	case len(name) > longest:
		return fmt.Sprintf("%s%%~%.16x", name[:longest], sha256.Sum256(key))
	}
	return string(name)
}

// Folder is a Sink that writes a file for each part, in a folder that appears whole.
type Folder struct {
	// Titles, if set, holds a record to put at the top of each file.
	Titles *record.Titles

	staged   *scratch.Folder
	path     string
	name     func(part int) string
	from, to format.Spec

	mu      sync.Mutex
	files   []*partFile
	mayOpen int // how many more files may stay open
}

// Writers is how many parts of a Folder may be written at once.
func Writers() int { return max(1, min(limits.CPUs(), limits.OpenFiles()/4)) }

// CreateFolder starts a folder at path, which must be missing or empty. The first
// parts get a file even if they stay empty.
func CreateFolder(path string, parts int, name func(part int) string, from, to format.Spec) (*Folder, error) {
	if entries, err := os.ReadDir(path); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty; remove it, or choose another folder", path)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("create %s: %w", path, scratch.Cause(err))
	}
	staged, err := scratch.CreateFolder(path)
	if err != nil {
		return nil, err
	}
	f := &Folder{staged: staged, path: path, name: name, from: from, to: to, mayOpen: limits.OpenFiles() - 2 - Writers()}
	for part := range parts {
		if _, err := f.file(part); err != nil {
			f.Discard()
			return nil, err
		}
	}
	return f, nil
}

// partFile is opened for each write if descriptors are short.
type partFile struct {
	path, shown string
	open        *os.File
	writer      *format.Writer
	begun       bool
}

func (f *Folder) file(part int) (*partFile, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for part >= len(f.files) {
		f.files = append(f.files, nil)
	}
	if f.files[part] != nil {
		return f.files[part], nil
	}
	name := f.name(part)
	p := &partFile{path: filepath.Join(f.staged.Path, name), shown: filepath.Join(f.path, name)}
	p.writer = format.NewWriter(p, f.from, f.to)
	// O_EXCL catches two keys that a file system which ignores case takes for one.
	file, err := os.OpenFile(p.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, p.describe(err)
	}
	f.files[part] = p
	if f.mayOpen--; f.mayOpen < 0 {
		return p, p.describe(file.Close())
	}
	p.open = file
	return p, nil
}

func (p *partFile) Write(data []byte) (n int, err error) {
	if p.open != nil {
		n, err = p.open.Write(data)
		return n, p.describe(err)
	}
	var file io.WriteCloser
	if file, err = os.OpenFile(p.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		n, err = file.Write(data)
		err = errors.Join(err, file.Close())
	}
	return n, p.describe(err)
}

func (p *partFile) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("write %s: %w", p.shown, scratch.Cause(err))
}

// WriteBlock implements Sink.
func (f *Folder) WriteBlock(part int, block record.Block) error {
	p, err := f.file(part)
	if err == nil {
		err = f.begin(p)
	}
	if err != nil {
		return err
	}
	return p.writer.WriteBlock(block)
}

// begin writes the title, which is not known yet when the first files are created.
func (f *Folder) begin(p *partFile) error {
	if p.begun || f.Titles == nil || f.Titles.Block().Records == 0 {
		return nil
	}
	p.begun = true
	return p.writer.WriteBlock(f.Titles.Block())
}

// Commit makes the folder appear.
func (f *Folder) Commit() error {
	for _, p := range f.files {
		err := f.begin(p)
		if err == nil {
			err = p.writer.Close()
		}
		if err == nil && p.open != nil {
			err = p.describe(p.open.Close())
		}
		if err != nil {
			return err
		}
	}
	return f.staged.Commit()
}

// Discard drops the folder unless it was committed. It is safe to defer.
func (f *Folder) Discard() { f.staged.Discard() }
