#!/usr/bin/env bash
# Prints how long `make run` takes to be ready in a clone of what is committed, with nothing compiled, downloaded or
# installed but Rust, a C toolchain and Chromium.
set -euo pipefail

work=$(mktemp -d)
chmod 755 "$work"
server=
trap '[ -z "$server" ] || { kill "$server"; wait "$server" || true; }; rm -rf "$work"' EXIT

git clone --quiet "$(dirname "$0")/.." "$work/clone"
# Cargo's settings may name a mirror.
mkdir "$work/cargo"
settings="${CARGO_HOME:-$HOME/.cargo}/config.toml"
[ ! -e "$settings" ] || cp "$settings" "$work/cargo"

SECONDS=0
env -u CARGO_TARGET_DIR CARGO_HOME="$work/cargo" SIESTA_CACHE_DIR="$work/cache" npm_config_cache="$work/npm" \
    make -C "$work/clone" run ARGS="--data-dir $work/data --port 0 --no-open" >"$work/log" 2>&1 &
server=$!
until grep -qs 'Siesta is ready' "$work/log"; do
    kill -0 "$server" || { cat "$work/log"; server=; exit 1; }
    sleep 1
done
grep -o 'Finished .*' "$work/log"
echo "Ready after $SECONDS s"
