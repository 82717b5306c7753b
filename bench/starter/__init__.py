"""Runs the reproductions of the starter pack: `python -m bench.starter --help`.

Tools are found on PATH only. Put PostgreSQL's bin folder there, and the Rust toolchain's own in place of rustup's.
Besides each language's toolchain, PostgreSQL and nginx, a full run needs:

conda-forge: terraform, opentofu, terraform-provider-{null,random,kubernetes,aws}, kubernetes-client, kubernetes-server,
    etcd, 'kubernetes-helm<4', docker-cli, docker-buildx, docker-compose, actionlint, uv, conda, go, autoconf,
    mysql-server, mysql-client, redis-server, ruby, php, powershell, gradle, dotnet-sdk, dotnet-runtime
PyPI: awscli, moto[server], poetry, torch, scikit-learn
npm: typescript@5, pnpm@10, yarn@1
Debian: ansible-core, yamllint, pre-commit, sshpass, openssh-server, sudo, python3-apt, python3-venv, gpg, dpkg-dev,
    sqlite3, composer (on PHP 8.1), and the Python libraries and Maven plugins that entries name
Pinned libraries: run `install_libraries.sh DIR`, and put DIR/bin on PATH
Second versions, under these names: node-12, node-24, python2.7, python3.6, python3.8, python3.12, python3.13,
    ansible-playbook-2.19, docker-27, docker-compose-2 (2.29)

`verify --write` also needs each entry's locales to be generated, and gcc-12-locales. Write Java entries with
`--jobs 1`, or a JVM's warning may be captured.
"""
