# For entries with `system: true`. Needs initdb and pg_ctl on PATH.

# A cluster in ~/pgdata with peer logins on the socket and passwords over TCP, as distributions set it up.
new_postgres() {
    sudo install -d -o "$USER" /run/postgresql
    initdb --no-sync -D ~/pgdata --auth-local=peer --auth-host=scram-sha-256
    printf '%s\n' "fsync = off" "listen_addresses = '127.0.0.1'" >>~/pgdata/postgresql.conf
    export PGDATA=~/pgdata
}

# start_postgres [SQL]: starts it, with a database `billing` in which the SQL has run.
start_postgres() {
    new_postgres
    pg_ctl -l ~/postgres.log start
    createdb billing
    psql -v ON_ERROR_STOP=1 billing -c "${1:-}"
}
