# use_library PROGRAM...: stands for installing those releases of ../libraries.txt, such as pypi-flask-3.0.3, in this project.
use_library() {
    for release; do
        case $release in
        npm-*) cp -alf "$($release)/node_modules" . 2>/dev/null || cp -af "$($release)/node_modules" . ;;
        *)
            [ -e .venv ] || new_venv
            ln -sfn "$($release)"/* .venv/lib/python3*/site-packages/
            ;;
        esac
    done
}

# django_settings [LINE...]: writes settings.py, with those extra lines, and selects it.
django_settings() {
    printf '%s\n' 'SECRET_KEY = "widget"' 'INSTALLED_APPS = []' \
        'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "orders.db"}}' "$@" >settings.py
    export DJANGO_SETTINGS_MODULE=settings
}

# An Alembic project with no revisions, on a SQLite database.
new_alembic() {
    alembic() { python3 -m alembic "$@"; }
    alembic init migrations
    sed -i 's|^sqlalchemy.url.*|sqlalchemy.url = sqlite:///orders.db|' alembic.ini
    sed -i 's|^target_metadata.*|import sqlalchemy; target_metadata = sqlalchemy.MetaData()|' migrations/env.py
}

# Writes page.js, which gives React a document. `render` returns HTML, as a server does; `mount` draws into the document.
react_page() {
    cat >page.js <<'NODE'
const { window } = new (require("jsdom").JSDOM)('<div id="root"></div>');
Object.assign(globalThis, { window, document: window.document });
globalThis.navigator ??= window.navigator;
const React = require("react"), container = document.getElementById("root");
window.addEventListener("error", (event) => { event.preventDefault(); console.error(event.error); process.exitCode = 1; });
let root;
const mount = (element) => require("react-dom").flushSync(() => (root ??= require("react-dom/client").createRoot(container)).render(element));
module.exports = { React, h: React.createElement, container, mount, render: require("react-dom/server").renderToString };
NODE
}

# conda_channel FOLDER [PACKAGE [DEPENDENCY]]: a channel in ~/FOLDER, with version 1.0 of an empty package.
conda_channel() (
    mkdir -p ~/"$1"/noarch ~/"$1"/info && cd ~/"$1"
    printf '%s\n' 'envs_dirs: [~/envs]' 'pkgs_dirs: [~/pkgs]' 'notify_outdated_conda: false' >~/.condarc
    echo '{}' >noarch/repodata.json
    [ -n "${2-}" ] || return 0
    record='{"name": "'$2'", "version": "1.0", "build": "0", "build_number": 0, "depends": ['${3:+\"$3\"}']}'
    echo "$record" >info/index.json && touch info/files && tar -cjf "noarch/$2-1.0-0.tar.bz2" info
    echo '{"packages": {"'"$2"'-1.0-0.tar.bz2": '"$record"'}}' >noarch/repodata.json
)

poetry_project() {
    printf '%s\n' '[project]' 'name = "billing"' 'version = "1.0"' 'requires-python = ">=3.9"' >pyproject.toml
    new_venv
}
