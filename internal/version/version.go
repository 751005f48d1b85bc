// Package version names this build, for --version, for the cache's fingerprints,
// and for hosts that run their own copy of the commands.
package version

import "runtime/debug"

// release is set by packaging/build.sh.
var release string

// String is the release, or else what the go command knows of the module's version.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
