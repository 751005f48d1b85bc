// Package seqfile reads and writes Hadoop's SequenceFiles, version 6.
package seqfile
