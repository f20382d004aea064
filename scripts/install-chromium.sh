#!/bin/sh
# Installs Chromium with the system's package manager, unless there is one. conda-forge has none.
# Ubuntu's is a snap, so there Siesta fetches Playwright's, and this installs only the libraries that it needs.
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

if grep -qs '^ID=ubuntu' /etc/os-release; then
    # Ubuntu 24.04 renamed some of them.
    libraries="fonts-liberation, libasound2t64 | libasound2, libatk-bridge2.0-0t64 | libatk-bridge2.0-0,
        libcairo2, libcups2t64 | libcups2, libdbus-1-3, libdrm2, libgbm1, libnss3, libpango-1.0-0, libxcomposite1,
        libxdamage1, libxfixes3, libxkbcommon0, libxrandr2"
    libraries=$(printf %s "$libraries" | tr -s '\n ' ' ')
    LC_ALL=C apt-get satisfy --simulate --no-install-recommends "$libraries" 2>/dev/null | grep -q '^0 upgraded, 0 newly' && exit 0
    echo "==> Installing the libraries of Playwright's Chromium, which Siesta fetches when it starts"
    as_root apt-get update -qq
    as_root apt-get satisfy -y -qq --no-install-recommends "$libraries"
    exit 0
fi

echo "==> Installing Chromium, in which each app is tried"
if has apt-get; then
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
