#!/usr/bin/env bash
# The image's Python, with the grader on its path. For a container only: it changes the modes of shared folders.
set -euo pipefail
root="${AUTOGRADER_ROOT:-}"

# Without Landlock, file modes are all that confine a submission's reading and writing. It must not reach the data,
# nor a folder in which the part that sees hidden inputs could leave them for a part whose messages are shown.
chmod 700 "$root/autograder"
for folder in tmp var/tmp var/crash dev/shm dev/mqueue run/lock; do
    if [ -d "$root/$folder" ]; then chmod o-rw "$root/$folder" || true; fi # the grader checks before it runs any code
done

export OPENBLAS_NUM_THREADS=1
exec "$root/opt/seqlab/bin/python" -I -X utf8 "$@" # -I: never a grader that lies in the working folder
