#!/bin/sh
# Writes a tarball for each platform, a .deb for each Linux one, and their checksums
# into dist/. The Makefile sets GO and VERSION, and has built build/share.
set -eu

platforms=${PLATFORMS:-linux-amd64 linux-arm64 darwin-amd64 darwin-arm64}
nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.46.0

rm -rf dist build/dist
mkdir -p dist
for platform in $platforms; do
	name=pipemr-$VERSION-$platform
	tree=build/dist/$name
	GOOS=${platform%-*} GOARCH=${platform#*-} packaging/build.sh "build/bin-$platform"
	packaging/install.sh "build/bin-$platform" build/share "" "$tree"
	tar -czf "dist/$name.tar.gz" --owner=0 --group=0 --numeric-owner -C build/dist "$name"

	[ "${platform%-*}" = linux ] || continue
	# Debian wants manual pages compressed, and its zsh looks in another folder.
	gzip -9n "$tree"/share/man/man1/*
	mv "$tree/share/zsh/site-functions" "$tree/share/zsh/vendor-completions"
	ARCH=${platform#*-} TREE=$tree "$GO" run "$nfpm" package --config packaging/nfpm.yaml --packager deb --target dist/
done
(cd dist && shasum -a 256 pipemr* >SHA256SUMS)
