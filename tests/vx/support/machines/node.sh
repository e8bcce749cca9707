# Makes a host ready for Kubernetes. It runs over there as root, in the host's folder.

# All state is in memory, and goes with the host.
mount --no-mtab -t tmpfs -o mode=755 run /run
mkdir /run/kubernetes /run/cni-config
mount --bind "$PROJECT/.tools/kubernetes" /run/kubernetes
mount -t tmpfs -o mode=755 state /var/lib
mount -t tmpfs -o mode=755 logs /var/log

# The kubelet sets tunables of the whole kernel, unless they read as it wants them.
# Those under net belong to this network alone.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
for tunable in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0; do
  file=$(mktemp -p /run)
  echo "${tunable#*=}" > "$file"
  mount --bind "$file" "/proc/sys/${tunable%=*}"
done

# A cgroup would outlive the namespaces, so none can be made, and runc is told to do without.
# So a pod's limits count for quotas, but nothing enforces them.
for hierarchy in $(findmnt --list --noheadings --types cgroup,cgroup2 --output target); do
  mount -o remount,bind,ro "$hierarchy"
done
printf '#!/bin/sh\nexec runc --rootless=true "$@"\n' > /run/runc-without-cgroups
chmod +x /run/runc-without-cgroups

mount --make-rshared /

# One key serves the API server, the kubelet and service accounts.
openssl ecparam -name prime256v1 -genkey -noout -out key.pem
openssl req -x509 -key key.pem -out cert.pem -days 30 -subj /CN=node \
  -addext "subjectAltName=IP:$ADDRESS"

cat > tokens.csv <<END
admin-token,admin,admin,system:masters
tester-token,tester,tester
END

for user in admin tester; do
  cat > $user.kubeconfig <<END
apiVersion: v1
kind: Config
clusters:
  - name: node
    cluster:
      server: https://$ADDRESS:6443
      certificate-authority-data: $(base64 -w0 cert.pem)
users:
  - name: $user
    user: { token: $user-token }
contexts:
  - name: work
    context: { cluster: node, user: $user }
END
done
# The user's file has no current context or namespace, so vx must name both.
sed -i 's/user: admin }/user: admin, namespace: agents }/' admin.kubeconfig
echo 'current-context: work' >> admin.kubeconfig

cat > /run/cni-config/pods.conflist <<END
{
  "cniVersion": "0.4.0",
  "name": "pods",
  "plugins": [{
    "type": "ptp",
    "ipam": { "type": "host-local", "subnet": "10.244.0.0/16", "routes": [{ "dst": "0.0.0.0/0" }] }
  }]
}
END

cat > containerd.toml <<END
version = 2
disabled_plugins = [
  "io.containerd.internal.v1.opt",
  "io.containerd.snapshotter.v1.aufs",
  "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper",
  "io.containerd.snapshotter.v1.zfs",
]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$PAUSE_IMAGE"
disable_apparmor = true
disable_cgroup = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "/run/cni-config"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
BinaryName = "/run/runc-without-cgroups"
END

cat > kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
tlsCertFile: $PWD/cert.pem
tlsPrivateKeyFile: $PWD/key.pem
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
featureGates: { KubeletInUserNamespace: true }
maxPods: 250
# Look-ups fail at once, and no pod gets a warning about it.
clusterDNS: [127.0.0.1]
resolvConf: ""
volumePluginDir: /run/volume-plugins
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
oomScoreAdj: 0
# However full or busy the machine is, no pod and no image is thrown out.
localStorageCapacityIsolation: false
evictionHard: { memory.available: 1Ki }
imageGCHighThresholdPercent: 100
runtimeRequestTimeout: 10m
# A missing image is reported as missing, not as asked for too often.
registryPullQPS: 0
END
