# make_certificate HOST [DAYS]: ca.crt, and server.crt with server.key signed by it.
make_certificate() {
    local new_key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes)
    [ -e ca.crt ] || openssl req -x509 "${new_key[@]}" -subj "/CN=Acme Root CA" -keyout ca.key -out ca.crt
    openssl req "${new_key[@]}" -subj "/CN=$1" -addext "subjectAltName=DNS:$1" -keyout server.key -out server.csr
    openssl x509 -req -in server.csr -CA ca.crt -CAkey ca.key -days "${2:-30}" -copy_extensions copy -out server.crt
}

# serve_tls FOLDER PORT: serves files over HTTPS with server.crt, which it reads again for each connection.
serve_tls() {
    python3 - "$1" "$2" "$PWD" >/dev/null 2>&1 <<'PYTHON' &
import functools, http.server, ssl, sys

folder, port, keys = sys.argv[1:]

class Server(http.server.ThreadingHTTPServer):
    def finish_request(self, request, address):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"{keys}/server.crt", f"{keys}/server.key")
        with context.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, address)

handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
Server(("127.0.0.1", int(port)), handler).serve_forever()
PYTHON
    wait_for_port "$2"
}

# serve_guarded FOLDER PORT STATUS: answers STATUS unless the password or token is "current".
serve_guarded() {
    python3 - "$@" >/dev/null 2>&1 <<'PYTHON' &
import base64, functools, http.server, sys

folder, port, status = sys.argv[1:]

class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        scheme, _, secret = self.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            secret = base64.b64decode(secret).decode().partition(":")[2]
        if secret == "current":
            return super().do_GET()
        self.send_response(int(status) if secret else 401)
        self.send_header("WWW-Authenticate", 'Basic realm="acme"')
        self.end_headers()

http.server.HTTPServer(("127.0.0.1", int(port)), functools.partial(Handler, directory=folder)).serve_forever()
PYTHON
    wait_for_port "$2"
}

# start_sshd [OPTION...]: git.acme.example, a known host that accepts ~/.ssh/id_ed25519. Needs `system: true`.
start_sshd() {
    add_host git.acme.example
    mkdir -pm 700 ~/.ssh
    ssh-keygen -qt ed25519 -N "" -f ~/.ssh/id_ed25519
    cp ~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys
    sudo mkdir -p /run/sshd
    sudo sh -c "rm -f /etc/ssh/ssh_host_*; ssh-keygen -qt ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key"
    sudo /usr/sbin/sshd -f /dev/null -o ListenAddress=127.0.0.1 -o PasswordAuthentication=no \
        -o KbdInteractiveAuthentication=no "$@"
    wait_for_port 22
    ssh-keyscan -t ed25519 git.acme.example >~/.ssh/known_hosts || true
}
