# For entries with `service: kube`: removes what earlier entries stored, finalizers or not, and logs in as admin.
use_cluster() {
    local added
    # A controller may replace a pod while its owner is going, hence the loop.
    while added=$(etcdctl get --prefix --keys-only / | grep -vxF -e "$CLUSTER_KEYS" | grep -v /kube-); do
        printf '\n%s\n\n\n' "$(sed 's/^/del /' <<<"$added")" | etcdctl txn >/dev/null
        sleep 0.2
    done
    mkdir -p ~/.kube && (umask 077 && echo "$CLUSTER_KUBECONFIG" >~/.kube/config)
}

cluster_ca() { kubectl config view --raw -o 'jsonpath={..certificate-authority-data}' | base64 -d; }

# add_node NAME: a ready node with two processors and no kubelet behind it.
add_node() {
    kubectl create -f - <<EOF
{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "$1"},
 "status": {"capacity": {"cpu": "2", "memory": "4Gi", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]}}
EOF
}

# Reports what a kubelet would, once every pod had started.
mark_pods_ready() {
    kubectl get pods -o name | xargs -I POD kubectl patch POD --subresource status \
        -p '{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}'
}

# deployment_yaml NAME
deployment_yaml() { kubectl create deployment "$1" --image "acme/$1:1.0" --dry-run=client -o yaml; }

# crd_yaml Kind: a namespaced kind in acme.example/v1.
crd_yaml() {
    cat <<EOF
{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "${1,,}s.acme.example"},
 "spec": {"group": "acme.example", "scope": "Namespaced", "names": {"kind": "$1", "plural": "${1,,}s"},
  "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}
EOF
}

# wait_for_event TEXT
wait_for_event() { wait_until sh -c 'kubectl get events -A | grep -F -- "$0"' "$1"; }

# new_chart NAME: a chart in the folder NAME, with no templates but those that the entry brings.
new_chart() {
    mkdir -p "$1/templates"
    printf 'apiVersion: v2\nname: %s\nversion: 1.0.0\n' "$1" >"$1/Chart.yaml"
}

# A chart repository at http://127.0.0.1:8879 that holds widget 1.0.0.
chart_repository() {
    mkdir -p ~/charts
    (cd ~/charts && new_chart widget && helm package widget && helm repo index .)
    serve_folder ~/charts 8879
}
