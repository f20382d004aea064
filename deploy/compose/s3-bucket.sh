#!/bin/sh
# Makes the bucket `siesta`, with every write synced to disk. It may be repeated.
set -eu

ask() { echo "$1" | timeout 60 weed shell -master=127.0.0.1:9333 -filer=127.0.0.1:8888; }
has_bucket() { ask s3.bucket.list | grep -qw siesta; }

has_bucket || ask "s3.bucket.create -name siesta"
ask "fs.configure -locationPrefix=/buckets/siesta/ -fsync -volumeGrowthCount=1 -apply"
has_bucket
