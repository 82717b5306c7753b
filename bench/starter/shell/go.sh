# publish_module NAME: makes acme.example/NAME v1.0.0 available from a module proxy in ~/proxy.
publish_module() {
    export GOPROXY=file://$HOME/proxy
    local versions=~/proxy/acme.example/$1/@v source=acme.example/$1@v1.0.0
    mkdir -p "$versions"
    echo v1.0.0 >"$versions/list"
    echo '{"Version": "v1.0.0"}' >"$versions/v1.0.0.info"
    echo "module acme.example/$1" >"$versions/v1.0.0.mod"
    python3 - "$versions/v1.0.0.zip" "$source/$1.go" "package $1" <<'PYTHON'
import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    archive.writestr(*sys.argv[2:])
PYTHON
}
