# For entries with `system: true`, whose apt starts with no sources.

# make_deb NAME VERSION [CONTROL_LINE...]: builds ~/repo/NAME_VERSION_all.deb from ~/debs/NAME.
make_deb() {
    mkdir -p ~/debs/"$1"/DEBIAN ~/repo
    printf '%s\n' "Package: $1" "Version: $2" "Architecture: all" "Maintainer: Acme" "Description: Example" "${@:3}" \
        >~/debs/"$1"/DEBIAN/control
    dpkg-deb --root-owner-group -b ~/debs/"$1" ~/repo/"$1_$2_all.deb"
}

# index_debs [RELEASE_LINE...]: writes and signs the index of ~/repo; the public key is ~/repo/key.gpg.
index_debs() (
    mkdir -p ~/repo && cd ~/repo
    [ -e key.gpg ] || gpg --batch --passphrase "" --quick-generate-key "Acme packages" ed25519 sign never
    gpg --export >key.gpg
    dpkg-scanpackages -m . >Packages
    printf '%s\n' "Date: $(date -Ru)" "$@" SHA256: \
        " $(sha256sum <Packages | cut -c-64) $(stat -c %s Packages) Packages" | gpg --clearsign >InRelease
)

# Makes ~/repo apt's only source, on a system with next to nothing installed.
serve_debs() {
    index_debs "$@"
    add_host packages.acme.example
    serve_folder ~/repo 8080
    sudo install -Dm 644 ~/repo/key.gpg /etc/apt/keyrings/acme.gpg
    echo "deb [signed-by=/etc/apt/keyrings/acme.gpg] http://packages.acme.example:8080 ./" |
        sudo tee /etc/apt/sources.list.d/acme.list
    sudo truncate -s 0 /var/lib/dpkg/status /var/lib/dpkg/triggers/File
}

# private_apt [RELEASE_LINE...]: as serve_debs, but apt keeps its state in ~/apt, so the entry needs no `system: true`.
private_apt() {
    index_debs "$@"
    serve_folder ~/repo 8080
    mkdir -p ~/apt/{etc/apt/{apt.conf,sources.list,preferences}.d,var/{lib/{apt/lists,dpkg},cache/apt/archives}}
    touch ~/apt/var/lib/dpkg/status
    echo "Dir \"$HOME/apt\"; APT::Sandbox::User \"root\";" >~/apt/apt.conf
    echo "deb [signed-by=$HOME/repo/key.gpg] http://localhost:8080 ./" >~/apt/etc/apt/sources.list
    export APT_CONFIG=~/apt/apt.conf
}
