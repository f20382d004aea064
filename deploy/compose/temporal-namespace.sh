#!/bin/sh
# Makes the namespace `default`, and waits until it can be used: Temporal takes a while to notice a new one.
set -eu

for _ in $(seq 60); do
    temporal workflow count --namespace default && exit 0
    temporal operator namespace create --namespace default --retention 72h || true
    sleep 2
done
exit 1
