"""A Kubernetes control plane with no kubelet. Entries call `use_cluster` from shell/kube.sh to get it empty."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fixbase.ingest.packs.verifier.entry import EntryError

NEEDS = ["etcd", "etcdctl", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "openssl"]
ETCD = "http://127.0.0.1:2379"
START_SECONDS = 180

# The server's certificate names 127.0.0.1 but not localhost, so that an entry can use a name that it lacks.
CREDENTIALS = """
certificate() {
    name=$1 subject=$2; shift 2
    openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout $name.key -out $name.crt -subj "$subject" "$@"
}
signed="-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
certificate ca /CN=kubernetes
certificate server /CN=kube-apiserver $signed -addext subjectAltName=IP:127.0.0.1,DNS:kubernetes,DNS:kubernetes.default
certificate admin /O=system:masters/CN=admin $signed
config="kubectl --kubeconfig admin.conf config"
$config set-cluster kubernetes --server https://127.0.0.1:6443 --certificate-authority ca.crt --embed-certs
$config set-credentials admin --client-certificate admin.crt --client-key admin.key --embed-certs
$config set-context admin@kubernetes --cluster kubernetes --user admin
$config use-context admin@kubernetes
"""
STORE = f"etcd --data-dir etcd --listen-client-urls {ETCD} --advertise-client-urls {ETCD} --max-txn-ops 4096"
# Nodes are only API objects here, so nothing may mark them as not ready.
API_SERVER = f"""kube-apiserver --etcd-servers {ETCD} --bind-address 127.0.0.1 --advertise-address 127.0.0.1
    --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/16 --authorization-mode RBAC
    --tls-cert-file server.crt --tls-private-key-file server.key --client-ca-file ca.crt
    --service-account-key-file server.key --service-account-signing-key-file server.key
    --service-account-issuer https://kubernetes.default.svc --disable-admission-plugins TaintNodesByCondition"""
CLIENT_OPTIONS = "--kubeconfig admin.conf --leader-elect=false --secure-port 0"
CONTROLLERS = f"kube-controller-manager {CLIENT_OPTIONS} --controllers *,-node-lifecycle-controller"
SCHEDULER = f"kube-scheduler {CLIENT_OPTIONS}"
KUBECTL = "kubectl --kubeconfig admin.conf --cache-dir cache"


@contextmanager
def _running(command: str, folder: Path) -> Iterator[None]:
    with (
        (folder / "log").open("ab") as log,
        subprocess.Popen(command.split(), cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            yield
        finally:
            process.kill()


def _wait_until(command: str, folder: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while subprocess.run(command.split(), cwd=folder, capture_output=True).returncode:
        if time.monotonic() > deadline:
            raise EntryError(f"the cluster did not start; its log ends:\n{(folder / 'log').read_text()[-2000:]}")
        time.sleep(0.5)


@contextmanager
def start(folder: Path) -> Iterator[dict[str, str]]:
    subprocess.run(["sh", "-ec", CREDENTIALS], cwd=folder, capture_output=True, check=True)
    with ExitStack() as servers:
        for command in (STORE, API_SERVER):
            servers.enter_context(_running(command, folder))
        _wait_until(f"{KUBECTL} get --raw /readyz", folder)
        for command in (CONTROLLERS, SCHEDULER):
            servers.enter_context(_running(command, folder))
        _wait_until(f"{KUBECTL} get serviceaccount/default configmap/kube-root-ca.crt", folder)
        # Entries that run as an ordinary user cannot see this folder, so the files travel in the environment.
        yield {
            "CLUSTER_KUBECONFIG": (folder / "admin.conf").read_text(),
            "CLUSTER_CA_KEY": (folder / "ca.key").read_text(),
            "CLUSTER_KEYS": subprocess.check_output(["etcdctl", "get", "--prefix", "--keys-only", "/"], text=True),
        }
