#!/bin/sh
# Installs Chromium with the system's package manager, unless there is one. conda-forge has none.
set -eu

[ -z "${SIESTA_CHROMIUM:-}" ] || exit 0
for name in chromium chromium-browser google-chrome google-chrome-stable; do
    path=$(command -v "$name") || continue
    # A snap cannot run inside a sandbox.
    case $(readlink -f "$path") in */snap | /snap/*) continue ;; esac
    head -c 4096 "$path" | grep -q /snap/ || exit 0
done

has() { command -v "$1" >/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

echo "==> Installing Chromium, which renders each app's page"
if grep -qs '^ID=ubuntu' /etc/os-release; then
    echo "Ubuntu's Chromium is a snap. Install Google Chrome's .deb, or set SIESTA_CHROMIUM to another build." >&2
    exit 1
elif has apt-get; then
    as_root apt-get update -qq
    as_root apt-get install -y -qq --no-install-recommends chromium fonts-liberation
elif has dnf; then
    as_root dnf install -y chromium
elif has pacman; then
    as_root pacman -S --needed --noconfirm chromium
elif has zypper; then
    as_root zypper --non-interactive install chromium
else
    echo "No known package manager was found. Install Chromium, or set SIESTA_CHROMIUM to its path." >&2
    exit 1
fi
