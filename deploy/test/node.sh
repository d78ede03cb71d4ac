# shellcheck shell=bash
# A Kubernetes node with DNS. It must run in network, mount and process namespaces of its own.

node_ip=10.88.0.1

# Kubelet sets kernel parameters that the whole machine shares. Here they are read-only, and it writes to copies.
seal_namespaces() {
  local folder setting copy
  for folder in /proc/sys/kernel /proc/sys/vm; do mount --bind -o ro $folder $folder; done
  for setting in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}}; do
    copy=$scratch/${setting##*/}
    cat "$setting" > "$copy"
    mount --bind "$copy" "$setting"
  done
  for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs $folder; done
  hostname node
  ip link set lo up
  ip link add cni0 type bridge
  ip address add $node_ip/24 dev cni0
  ip link set cni0 up
}

# start_node CGROUP IMAGES_TAR PAUSE_IMAGE
start_node() {
  need containerd ctr runc kubelet kube-controller-manager kube-scheduler coredns
  local control=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
  start_containerd "$3"
  ctr --namespace k8s.io images import "$2" > /dev/null
  daemon kube-controller-manager "${control[@]}" --flex-volume-plugin-dir /run/volume-plugins
  daemon kube-scheduler "${control[@]}"
  start_dns
  cat > "$scratch/kubelet.yaml" << EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupRoot: /$1
clusterDNS: [$node_ip]
clusterDomain: cluster.local
resolvConf: ""
failSwapOn: false
makeIPTablesUtilChains: false
oomScoreAdj: 0
syncFrequency: 5s
volumePluginDir: /run/volume-plugins
EOF
  daemon kubelet --config "$scratch/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip $node_ip
  within 120 kubectl wait --for condition=Ready node/node --timeout 1s
}

start_containerd() {
  mkdir "$scratch/cni"
  cat > "$scratch/cni/bridge.conf" << EOF
{"cniVersion": "0.4.0", "name": "pods", "type": "bridge", "bridge": "cni0",
 "ipam": {"type": "host-local", "subnet": "10.88.0.0/24", "gateway": "$node_ip"}}
EOF
  cat > "$scratch/containerd.toml" << EOF
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$1"
restrict_oom_score_adj = true
cni = {bin_dir = "${CNI_PATH:-/opt/cni/bin}", conf_dir = "$scratch/cni"}
EOF
  daemon containerd --config "$scratch/containerd.toml"
  within 30 ctr version
}

start_dns() {
  cat > "$scratch/Corefile" << EOF
. {
  bind $node_ip
  kubernetes cluster.local {
    kubeconfig $KUBECONFIG test
  }
  hosts /dev/null test {
    $node_ip node.test
  }
}
EOF
  daemon coredns -conf "$scratch/Corefile"
}
