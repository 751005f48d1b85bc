// Package eof tells the end of a stream from its failure.
package eof

import "io"

// Clean reports whether err is a bare io.EOF. An error that only wraps one, such as
// that of a lost connection, means that the stream was cut: errors.Is would take
// part of the data for all of it.
func Clean(err error) bool { return err == io.EOF } //nolint:errorlint // see above
