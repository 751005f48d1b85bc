//go:build cluster

// Package cluster runs jobs on real clusters made of this machine. It needs root.
package cluster

import (
	"testing"

	"pipemr/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
