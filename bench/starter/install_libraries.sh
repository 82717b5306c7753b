#!/bin/sh
# install_libraries.sh FOLDER: installs each line of libraries.txt into a folder of its own. Needs uv and npm.
# FOLDER/bin gets a program for each, such as pypi-flask-3.0.3, that prints its folder; entries name it in `needs`.
set -eu
mkdir -p "$1/bin"
top=$(cd "$1" && pwd)
grep -v '^#' "$(dirname "$0")/libraries.txt" | while read -r registry name version others; do
    folder=$top/$name-$version
    # shellcheck disable=SC2086
    if [ -e "$folder" ]; then :
    elif [ "$registry" = pypi ]; then uv pip install -q --python python3 --target "$folder" "$name==$version" $others
    else npm install --silent --no-audit --ignore-scripts --prefix "$folder" "$name@$version" $others
    fi </dev/null
    printf '#!/bin/sh\necho "%s"\n' "$folder" >"$top/bin/$registry-$name-$version"
    chmod +x "$top/bin/$registry-$name-$version"
done
