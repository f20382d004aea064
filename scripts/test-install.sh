#!/usr/bin/env bash
# Usage: test-install.sh BINARY TARGET_FOLDER. Both ways to install must serve the UI and verify the demo, outside the
# checkout. cargo installs what is committed.
set -euo pipefail

work=$(mktemp -d)
chmod 755 "$work"
server=
trap '[ -z "$server" ] || { kill "$server"; wait "$server"; }; rm -rf "$work"' EXIT

runs_the_demo() {
    local siesta=(env -u SIESTA_MODEL -u SIESTA_MODEL_KEY -u SIESTA_MODEL_URL -C "$work" "$1" --data-dir "$work/data-$2") url
    "${siesta[@]}" up --port 0 --no-open >"$work/$2.log" 2>&1 &
    server=$!
    until url=$(grep -sEom1 'http://(localhost|127.0.0.1):[0-9]+' "$work/$2.log"); do
        kill -0 "$server" || { cat "$work/$2.log"; server=; exit 1; }
        sleep 0.5
    done
    "$("$1" setup)/node" -e "fetch('$url').then((page) => page.text()).then(console.log)" | grep '/assets/.*\.js' >/dev/null
    "${siesta[@]}" build --demo --json | grep -E '"outcome": ?"verified"'
    kill "$server" && wait "$server"
    server=
}

echo "==> Testing the archive"
tar -xzf "$(sh scripts/archive.sh "$1" "$work")" -C "$work" --strip-components 1
bash -c "source $work/completions/siesta.bash; COMP_WORDS=(siesta pub); COMP_CWORD=1; _siesta siesta pub siesta; echo \$COMPREPLY" | grep -x publish
runs_the_demo "$work/siesta" archive

echo "==> Testing cargo install"
cargo install --locked --debug --git "file://$PWD" --rev "$(git rev-parse HEAD)" --root "$work/cargo" --target-dir "$2" siesta
runs_the_demo "$work/cargo/bin/siesta" cargo
