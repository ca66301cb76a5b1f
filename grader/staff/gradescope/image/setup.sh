#!/usr/bin/env bash
# Builds the image, as root: on Gradescope, and in the Dockerfile. AUTOGRADER_ROOT moves all of it into a folder.
set -euo pipefail
umask 022 # students' code runs as nobody, who must be able to read the libraries
cd "${AUTOGRADER_ROOT:-}/autograder/source"
venv="${AUTOGRADER_ROOT:-}/opt/seqlab" # the system's python3 stays as it is: the platform's harness runs on it

if ! python3 -c 'import ctypes, ensurepip; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-venv libseccomp2
fi
python3 -m venv --system-site-packages "$venv"
torch="torch==2.13.0"
if python3 -c 'import importlib.metadata as installed; installed.version("torch")' 2>/dev/null; then
    torch="torch" # a base image that has it keeps its own
fi
"$venv/bin/python" -m pip install --no-cache-dir --progress-bar off "$torch" -r requirements.txt

# Students' code may import seqlab, so that must lie where the user nobody can read it. The rest stays closed.
mkdir -p "$venv/code"
for item in grader homework tuned bundle.py course.toml; do
    if [ -e "$item" ]; then cp -R "$item" "$venv/code" && chmod -R go-rwx "$venv/code/$item"; fi
done
cp -R seqlab "$venv/code" && chmod -R a+rX "$venv/code/seqlab"
echo "$venv/code" >"$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/seqlab.pth"
"$venv/bin/python" -I -c 'import torch, pyseccomp, grader.judge'
chmod 700 .
