#!/bin/sh
# Runs `seenit` in the image, with the image's kernels on the volume.
#
# numba keeps compiled code for each kind of CPU, and reads it only from a folder that it can write to. On the
# builder's kind the copy is used as it is. Another kind compiles what it needs once, and the volume keeps that.
set -eu

built="$(dirname "$0")/../kernels"
mkdir -p "$TMPDIR"
if ! cmp -s "$built/build-id" "$NUMBA_CACHE_DIR/build-id"; then
    rm -rf "$NUMBA_CACHE_DIR"
    mkdir -p "$NUMBA_CACHE_DIR"
    cp -R "$built"/*/ "$NUMBA_CACHE_DIR"
    cp "$built/build-id" "$NUMBA_CACHE_DIR" # last, so that a copy which was broken off is made again
fi
exec seenit "$@"
