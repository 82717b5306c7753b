# An empty, active virtual environment, into which the pip on PATH installs.
new_venv() {
    python3 -m venv --without-pip .venv
    . .venv/bin/activate
    export PIP_PYTHON=$PWD/.venv/bin/python
}

# make_wheel NAME VERSION [METADATA_LINE...]: adds a wheel to the index in ~/index.
make_wheel() (
    mkdir -p ~/index/simple/"$1"
    cd "$(mktemp -d)"
    mkdir "$1-$2.dist-info"
    touch "$1.py" "$1-$2.dist-info/RECORD"
    printf '%s\n' "Metadata-Version: 2.1" "Name: $1" "Version: $2" "${@:3}" >"$1-$2.dist-info/METADATA"
    printf '%s\n' "Wheel-Version: 1.0" "Root-Is-Purelib: true" "Tag: py3-none-any" >"$1-$2.dist-info/WHEEL"
    python3 -m zipfile -c ~/index/simple/"$1/$1-$2-py3-none-any.whl" ./*
)

# Makes ~/index pip's only index. It has the distribution's setuptools and wheel too, for builds.
serve_wheels() {
    for name in setuptools wheel; do
        mkdir -p ~/index/simple/$name
        cp /usr/share/python-wheels/$name-*.whl ~/index/simple/$name || true
    done
    serve_folder ~/index 8080
    export PIP_INDEX_URL=http://localhost:8080/simple
}

# The distribution's Python, which sees the libraries in /usr/lib/python3/dist-packages.
system_python() { PATH=/usr/bin:$PATH; }
