#!/bin/sh
# Installs Firefox with the system's package manager, unless there is one. Only the web UI's tests use it.
set -eu

has() { command -v "$1" >/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

if [ -n "${SIESTA_FIREFOX:-}" ] || has firefox-esr || has firefox; then
    exit 0
fi

echo "==> Installing Firefox, in which the preview is tested too"
if grep -qs '^ID=ubuntu' /etc/os-release; then
    echo "Ubuntu's Firefox is a snap. Install Mozilla's .deb, or set SIESTA_FIREFOX to another build." >&2
    exit 1
elif has apt-get; then
    as_root apt-get update -qq
    as_root apt-get install -y -qq --no-install-recommends firefox-esr
elif has dnf; then
    as_root dnf install -y firefox
elif has pacman; then
    as_root pacman -S --needed --noconfirm firefox
elif has zypper; then
    as_root zypper --non-interactive install MozillaFirefox
else
    echo "No known package manager was found. Install Firefox, or set SIESTA_FIREFOX to its path." >&2
    exit 1
fi
