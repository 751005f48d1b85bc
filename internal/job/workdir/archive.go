package workdir

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"pipemr/internal/compress"
	"pipemr/internal/eof"
)

type archive uint8

const (
	notArchive archive = iota
	zipArchive
	tarArchive
)

func archiveKind(name string) archive {
	if compress.ForPath(name) != nil {
		name = strings.TrimSuffix(name, path.Ext(name))
		if !strings.EqualFold(path.Ext(name), ".tar") {
			return notArchive
		}
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".zip", ".jar":
		return zipArchive
	case ".tar", ".tgz":
		return tarArchive
	}
	return notArchive
}

// unpack extracts an archive into the new folder target. No entry can land outside it.
func unpack(ctx context.Context, source, target string) error {
	if err := os.Mkdir(target, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(target)
	if err != nil {
		return err
	}
	defer root.Close()
	if archiveKind(source) == zipArchive {
		return unzip(ctx, source, root)
	}
	return untar(ctx, source, root)
}

func unzip(ctx context.Context, source string, root *os.Root) error {
	entries, err := zip.OpenReader(source)
	if err != nil {
		return err
	}
	defer entries.Close()
	for _, entry := range entries.File {
		content, err := entry.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(extract(root, entry.Name, entry.Mode(), content), content.Close(), context.Cause(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func untar(ctx context.Context, source string, root *os.Root) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	stream, codec := io.ReadCloser(file), compress.ForPath(source)
	if strings.EqualFold(path.Ext(source), ".tgz") {
		codec = compress.ByName("gzip")
	}
	if codec != nil {
		if stream, err = codec.NewReader(file); err != nil {
			return err
		}
		defer stream.Close()
	}
	for entries := tar.NewReader(stream); ctx.Err() == nil; {
		header, err := entries.Next()
		switch {
		case eof.Clean(err):
			_, err = io.Copy(io.Discard, stream) // the checksum comes last
			return err
		case err != nil, header.Typeflag == tar.TypeXGlobalHeader:
		case header.Typeflag == tar.TypeLink:
			err = errors.Join(root.MkdirAll(path.Dir(relative(header.Name)), 0o777), root.Link(relative(header.Linkname), relative(header.Name)))
		case header.Typeflag == tar.TypeSymlink:
			err = extract(root, header.Name, fs.ModeSymlink, strings.NewReader(header.Linkname))
		default:
			err = extract(root, header.Name, header.FileInfo().Mode(), entries)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// relative drops a leading slash, as tar does.
func relative(name string) string { return path.Join(".", name) }

// extract makes one entry. The content of a link is its target.
func extract(root *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	name = relative(name)
	if mode.IsDir() {
		return root.MkdirAll(name, 0o777)
	} else if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, 4096))
		return errors.Join(err, root.Symlink(string(target), name))
	} else if mode.IsRegular() {
		return write(root.OpenFile, name, mode, content)
	}
	return nil // devices and FIFOs are no files to ship
}
