#!/bin/sh
# Serves a directory with debuginfod while a client runs. Start it in a new network namespace.
#
#   serve.sh DIR CLIENT [ARG...]
set -eu
PATH=$PATH:/usr/sbin:/sbin
dir=$1
shift

ip link set lo up
DEBUGINFOD_URLS='' debuginfod --port 8002 --database :memory: --scan-file-dir "$dir" >/dev/null 2>&1 &
trap 'kill -9 $!' EXIT
"$@" http://127.0.0.1:8002
