# Every step of every entry can call the functions in this folder.

# wait_until COMMAND...: retries for up to 20 seconds.
wait_until() {
    for _ in $(seq 400); do
        if "$@" >/dev/null 2>&1; then return; fi
        sleep 0.05
    done
    "$@"
}

port_open() { (exec 3<>"/dev/tcp/127.0.0.1/$1"); }

wait_for_port() { wait_until port_open "$1"; }

# serve_folder FOLDER PORT
serve_folder() {
    python3 -m http.server --bind 127.0.0.1 --directory "$1" "$2" >/dev/null 2>&1 &
    wait_for_port "$2"
}

# add_host NAME...: points names at loopback. For entries with `system: true`.
add_host() { echo "127.0.0.1 $*" | sudo tee -a /etc/hosts >/dev/null; }
