# new_mysql_database [SQL]: for `service: mysql`. An empty database `billing` in which the SQL has run, and no user `alice`.
new_mysql_database() {
    printf '[client]\nuser=root\n' >~/.my.cnf
    wait_for_port 3306
    wait_until mysql -e "drop user if exists alice; drop database if exists billing; create database billing"
    mysql billing -e "do 0; ${1:-}"
}

# new_postgres_database [SQL]: the same for `service: postgres`.
new_postgres_database() {
    wait_until pg_isready
    dropdb --if-exists --force billing
    dropdb --if-exists --force orders
    dropuser --if-exists alice
    createdb billing
    psql -v ON_ERROR_STOP=1 billing -c "${1:-}"
}

# start_redis [OPTION...]
start_redis() {
    redis-server --bind 127.0.0.1 --save "" "$@" >redis.log &
    wait_for_port 6379
}

# own_nginx_conf TEXT: an nginx.conf with that text in its http block, which keeps every file in this folder.
own_nginx_conf() {
    {
        echo "pid nginx.pid; error_log error.log; master_process off; events {}"
        echo "http { access_log off;"
        printf '%s_temp_path tmp;\n' client_body proxy fastcgi uwsgi scgi
        printf '%s\n}\n' "$1"
    } >nginx.conf
}

# run_own_nginx TEXT: starts or restarts nginx with that configuration, which must listen on port 8080.
run_own_nginx() {
    if [ -s nginx.pid ]; then kill "$(<nginx.pid)" && wait_until test ! -e nginx.pid; fi
    own_nginx_conf "$1"
    nginx -p . -c nginx.conf -e error.log
    wait_for_port 8080
}
