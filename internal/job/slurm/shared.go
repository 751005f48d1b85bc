package slurm

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"pipemr/internal/job"
	"pipemr/internal/job/runner"
	"pipemr/internal/scratch"
)

// sharedFolder is the path of the job's folder that the caller and the nodes see.
//
// Its use suits NFS. No file is locked, appended to or changed once named. Nobody
// looks a name up before it exists, as the miss would be cached: letters are found by
// listing one folder. And the worker is a copy of the caller, so the gobs need no version.
type sharedFolder string

// What the shared folder holds.
const (
	binFolder    = "bin"
	ordersFolder = "orders" // a file for each element that is wanted
	placesFolder = "places" // a folder for each start of an element
	inboxFolder  = "inbox"  // letters that the caller has yet to read
	scriptFile   = "task.sh"
	leaseFile    = "lease" // touched as long as the caller lives
)

// What a place holds.
const (
	outputName = "output"
	packName   = "pack"
)

// The runner.Variables that a worker fills in, beside those of job.Allotment.
const (
	placeVariable = "place"
	tempVariable  = "tmp"
)

const sharedCure = "name a folder that this machine and all nodes can write with --shared-dir"

// The caller touches the lease every leaseRenewal, and workers give it up for dead
// after leaseTerm. That is twice the difference between clocks that MUNGE tolerates.
const (
	leaseRenewal = 30 * time.Second
	leaseTerm    = 10 * time.Minute
)

// ServeFlag makes streamjob call Serve with the flag's value.
const ServeFlag = "--serve-slurm"

// statusUnshared is how script says that its node lacks the shared folder.
const statusUnshared = 90

// script is the batch script of every array. Its arguments are the shared folder and
// the array's number.
var script = fmt.Sprintf(`#!/bin/sh
[ -w "$1" ] || exit %d
exec "$1/%s/streamjob" %s "$1/%s/$2.$SLURM_ARRAY_TASK_ID"
`, statusUnshared, binFolder, ServeFlag, ordersFolder)

// orderName is the name that script gives to an element's order.
func orderName(array, index int) string { return fmt.Sprintf("%d.%d", array, index) }

// order is the work of one element.
type order struct {
	Task  runner.Task
	Input job.InputSizes // to check first
}

// letter is a worker's news.
type letter struct {
	Order  string // its name
	Place  string // the name of the sender's place
	Number int    // among the letters from that place, from 0
	Node   string
	Stderr []byte // what is new since the letter before
	Stats  runner.Stats

	Done    bool
	Failure *runner.Failure
	Error   string // of any other kind
}

func (l letter) err() error {
	if l.Failure != nil {
		return l.Failure
	} else if l.Error != "" {
		return errors.New(l.Error)
	}
	return nil
}

func (s sharedFolder) path(names ...string) string {
	return filepath.Join(string(s), filepath.Join(names...))
}

func (s sharedFolder) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the shared folder in %s: %w", filepath.Dir(string(s)), scratch.Cause(err))
}

func (s sharedFolder) prepare() error {
	return s.explain(errors.Join(
		os.Mkdir(s.path(ordersFolder), 0o700), os.Mkdir(s.path(placesFolder), 0o700), os.Mkdir(s.path(inboxFolder), 0o700),
		os.WriteFile(s.path(scriptFile), []byte(script), 0o700), os.WriteFile(s.path(leaseFile), nil, 0o600)))
}

func (s sharedFolder) renewLease() {
	_ = os.Chtimes(s.path(leaseFile), time.Now(), time.Now()) // the next try comes long before it runs out
}

// abandoned reports whether the caller is gone.
func (s sharedFolder) abandoned() bool {
	lease, err := os.Open(s.path(leaseFile)) // unlike a stat, this goes past NFS's cache
	if err != nil {
		return errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ESTALE)
	}
	defer lease.Close()
	info, err := lease.Stat()
	return err == nil && time.Since(info.ModTime()) > leaseTerm
}

// post puts a letter in the inbox, whole or not at all.
func (s sharedFolder) post(l letter) error {
	draft := s.path(placesFolder, l.Place, "letter")
	if err := writeGob(draft, l); err != nil {
		return err
	}
	return os.Rename(draft, s.path(inboxFolder, fmt.Sprintf("%s.%09d", l.Place, l.Number)))
}

// collect offers each letter in the inbox to take, and removes those that it takes.
// What cannot be read now stays for the next time.
func (s sharedFolder) collect(take func(letter) bool) {
	entries, _ := os.ReadDir(s.path(inboxFolder))
	for _, entry := range entries {
		var l letter
		if path := s.path(inboxFolder, entry.Name()); readGob(path, &l) == nil && take(l) {
			_ = os.Remove(path) // if it stays, its Number tells that it is old
		}
	}
}

func writeGob(path string, value any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o600)
}

func readGob(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(value)
}
