# shellcheck shell=bash
# A Kubernetes API server and its etcd, on loopback. The caller's `clean_up` calls `stop_daemons`.

daemons=()

# daemon COMMAND...: runs it until the test ends, with a log in $scratch.
daemon() {
  "$@" > "$scratch/$1.log" 2>&1 &
  daemons+=($!)
}

stop_daemons() {
  ((${#daemons[@]})) || return 0
  { kill -KILL "${daemons[@]}" && wait "${daemons[@]}"; } 2> /dev/null
}

# Also makes the namespace `fbs`, which takes only pods of the `restricted` level, and points kubectl at it.
start_api_server() {
  need etcd kube-apiserver kubectl helm openssl
  local token etcd=http://127.0.0.1:23790 peer=http://127.0.0.1:23800 port=16443
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" > "$scratch/users.csv"
  openssl genrsa -out "$scratch/accounts.key" 2048 2> /dev/null

  daemon etcd --data-dir "$scratch/etcd" --listen-client-urls $etcd --advertise-client-urls $etcd \
    --listen-peer-urls $peer --initial-advertise-peer-urls $peer --initial-cluster default=$peer
  daemon kube-apiserver --etcd-servers $etcd --cert-dir "$scratch/api" --secure-port $port \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --token-auth-file "$scratch/users.csv" --service-cluster-ip-range 10.96.0.0/24 \
    --service-account-issuer https://kubernetes.default.svc --service-account-key-file "$scratch/accounts.key" \
    --service-account-signing-key-file "$scratch/accounts.key" --kubelet-preferred-address-types InternalIP

  export KUBECONFIG=$scratch/kubeconfig
  {
    kubectl config set-cluster test --server https://127.0.0.1:$port
    kubectl config set clusters.test.certificate-authority "$scratch/api/apiserver.crt"
    kubectl config set-credentials admin --token "$token"
    kubectl config set-context test --cluster test --user admin --namespace fbs
    kubectl config use-context test
  } > /dev/null
  within 120 kubectl get --raw /readyz
  kubectl create namespace fbs > /dev/null
  kubectl label namespace fbs pod-security.kubernetes.io/{enforce,warn}=restricted > /dev/null
}

# secret NAME KEY
secret() { kubectl get secret "$1" -o "go-template={{index .data \"$2\" | base64decode}}"; }
