# Writes the settings of the daemons that every node runs.
mkdir -p cni

cat >kubeconfig <<YAML
apiVersion: v1
kind: Config
clusters:
  - name: reeval-throwaway
    cluster: {server: "https://$API", certificate-authority: "$STATE/pki/ca.crt"}
users:
  - name: admin
    user: {client-certificate: "$STATE/pki/admin.crt", client-key: "$STATE/pki/admin.key"}
contexts:
  - name: reeval-throwaway
    context: {cluster: reeval-throwaway, user: admin, namespace: default}
current-context: reeval-throwaway
YAML

cat >cni/10-pods.conflist <<JSON
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "$PODS", "routes": [{"dst": "0.0.0.0/0"}]}}]}
JSON

cat >containerd.toml <<TOML
version = 2
root = "$STATE/containerd"
[plugins."io.containerd.internal.v1.opt"]
path = "$STATE/containerd-opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/reeval-pause:1"
restrict_oom_score_adj = true # lowering it needs CAP_SYS_RESOURCE
disable_apparmor = true
disable_hugetlb_controller = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$STATE/cni" }
TOML

cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: false}, webhook: {enabled: false}, x509: {clientCAFile: "$STATE/pki/ca.crt"}}
authorization: {mode: AlwaysAllow}
featureGates: {KubeletInUserNamespace: true} # tolerate refused rlimits and sysctls
oomScoreAdj: 0
failSwapOn: false
maxOpenFiles: $(ulimit -Hn)
maxPods: 250
resolvConf: ""
clusterDomain: cluster.local
clusterDNS: [$FIRST_IP]
volumePluginDir: "$STATE/kubelet-plugins"
imageGCHighThresholdPercent: 100 # a loaded image cannot be pulled again
evictionHard: {nodefs.available: 200Mi}
YAML
