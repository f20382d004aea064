#!/bin/sh
# Usage: archive.sh BINARY FOLDER. Packs a binary with its completions, its manual and the files that the manual names, and prints the archive's path.
set -eu

name="siesta-$("$1" --version | cut -d' ' -f2)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')"
staged=$(mktemp -d)
trap 'rm -rf "$staged"' EXIT

mkdir -p "$2" "$staged/$name/completions"
cp -R "$1" README.md CHANGELOG.md LICENSE docs deploy "$staged/$name"
"$1" completions bash >"$staged/$name/completions/siesta.bash"
"$1" completions zsh >"$staged/$name/completions/_siesta"
"$1" completions fish >"$staged/$name/completions/siesta.fish"
tar -czf "$2/$name.tar.gz" -C "$staged" "$name"
echo "$2/$name.tar.gz"
