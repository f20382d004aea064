#!/usr/bin/env bash
# Rewrites store/.sqlx, which the compiler checks queries against, from a new database that has every migration.
# Its argument is any Siesta binary, which is only used for its Postgres.
set -euo pipefail
siesta=$1
cd "$(dirname "$0")/.."

folder=$(mktemp -d)
chmod 755 "$folder"
PATH="$("$siesta" setup):$PATH"
env -u SIESTA_DATABASE_URL -u TEMPORAL_ADDRESS "$siesta" services --data-dir "$folder/data" >"$folder/settings" &
services=$!
trap 'kill "$services"; wait "$services"; rm -rf "$folder"' EXIT
until grep -q TEMPORAL_ADDRESS "$folder/settings"; do
    kill -0 "$services"
    sleep 0.2
done
source "$folder/settings"

cat store/migrations/*.sql | psql --quiet --set ON_ERROR_STOP=1 "$SIESTA_DATABASE_URL"
mkdir "$folder/queries"
DATABASE_URL=$SIESTA_DATABASE_URL SQLX_OFFLINE_DIR="$folder/queries" cargo check --package siesta-store
rm -rf store/.sqlx
mv "$folder/queries" store/.sqlx
