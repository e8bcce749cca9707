//! A real Kubernetes of one node, with images made of this machine's files.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::host::Host;
use super::{CLAUDE, Machine};
use crate::support::{Call, Outcome, Sandbox, tools};

const PAUSE_IMAGE: &str = "localhost/pause:1";
const VX: &str = concat!("vx=", env!("CARGO_BIN_EXE_vx"));

const ETCD: &str = "/run/kubernetes/bin/etcd --data-dir /var/lib/etcd --unsafe-no-fsync \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    --listen-peer-urls http://127.0.0.1:2380 --heartbeat-interval 50 --election-timeout 250";

/// Nothing taints the node, so one that is slow to report keeps its pods.
const API_SERVER: &str = "/run/kubernetes/bin/kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --advertise-address $ADDRESS --tls-cert-file cert.pem --tls-private-key-file key.pem \
    --token-auth-file tokens.csv --authorization-mode RBAC --service-account-issuer node \
    --service-account-key-file key.pem --service-account-signing-key-file key.pem \
    --service-cluster-ip-range 10.96.0.0/24 --endpoint-reconciler-type none \
    --kubelet-preferred-address-types InternalIP --kubelet-timeout 2m \
    --disable-admission-plugins TaintNodesByCondition --enable-priority-and-fairness=false";

const SCHEDULER: &str = "/run/kubernetes/bin/kube-scheduler --kubeconfig admin.kubeconfig \
    --leader-elect=false --secure-port 0";

/// This etcd is too old to stream lists.
const CONTROLLERS: &str = "/run/kubernetes/bin/kube-controller-manager \
    --kubeconfig admin.kubeconfig --leader-elect=false --secure-port 0 --root-ca-file cert.pem \
    --flex-volume-plugin-dir /run/volume-plugins --feature-gates WatchListClient=false \
    --controllers resourcequota,namespace,serviceaccount,root-ca-cert-publisher,garbagecollector,podgc";

const KUBELET: &str = "/run/kubernetes/bin/kubelet --kubeconfig admin.kubeconfig \
    --config kubelet.yaml --node-ip $ADDRESS";

pub struct Cluster {
    host: Host,
}

impl Cluster {
    /// It has vx, git, a shell and the usual small programs, and a home for user 1000.
    pub const IMAGE: &str = "localhost/dev:1";
    pub const NAMESPACE: &str = "agents";

    /// The sandbox then has `kubectl`, and a context `work` that has only the role in the docs.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        sandbox.install("kubectl", &kubectl());
        let cluster = Self { host: Host::start("node", sandbox) };
        let host = &cluster.host;
        host.root_sh(include_str!("node.sh")).env("PAUSE_IMAGE", PAUSE_IMAGE).ok();
        let kubeconfig = fs::read(host.folder.join("tester.kubeconfig")).unwrap();
        sandbox.write(sandbox.home().join(".kube/config"), kubeconfig);

        host.serve("etcd", ETCD);
        host.serve("containerd", "containerd --config containerd.toml");
        host.await_listener("127.0.0.1:2379");
        host.serve("apiserver", API_SERVER);
        host.await_success("containerd answers", || host.root_sh("ctr version"));
        cluster.import(PAUSE_IMAGE, &["sleep", "infinity"], &[]);
        cluster.import(Self::IMAGE, &["sh"], &[VX]);

        // The others would back off for seconds from a server that is not ready.
        host.await_listener(":6443");
        host.await_success("the API is ready", || cluster.ask(["get", "--raw", "/readyz"]));
        host.serve("kubelet", KUBELET);
        host.serve("scheduler", SCHEDULER);
        host.serve("controllers", CONTROLLERS);
        let role = fs::read_to_string(tools::in_project("docs/kubernetes/role.yaml")).unwrap();
        cluster.apply(&format!("{}---\n{role}", include_str!("agents.yaml")));
        let list = ["--context=work", "--namespace=agents", "--request-timeout=1m", "get", "pods"];
        host.await_success("the role holds", || sandbox.call("kubectl").args(list));
        cluster.run_first_pod();
        cluster
    }

    /// Runs `kubectl` as the administrator, in [`Self::NAMESPACE`], even with the link cut.
    pub fn admin(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Call {
        let kubeconfig = self.host.folder.join("admin.kubeconfig");
        self.host.enter_network().args([kubectl()]).args(args).env("KUBECONFIG", kubeconfig)
    }

    pub fn image_without_vx(&self) -> String {
        self.import("localhost/without-vx:1", &["sh"], &[])
    }

    pub fn image_with_claude(&self) -> String {
        let claude = format!("claude={}", tools::in_project(CLAUDE).display());
        self.import("localhost/with-claude:1", &["sh"], &[VX, &claude])
    }

    /// As [`Self::admin`], for what is tried again if it hangs.
    fn ask(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Call {
        self.admin(["--request-timeout=1m"]).args(args)
    }

    fn apply(&self, manifest: &str) {
        let apply = ["apply", "--server-side", "--validate=false", "--filename=-"];
        self.host.await_success("the manifest is applied", || self.ask(apply).stdin(manifest));
    }

    /// A node that has just started may fail a pod at first, and no test should meet that.
    fn run_first_pod(&self) {
        let has_node = || self.ask(["wait", "node/node", "--for=condition=Ready", "--timeout=30s"]);
        self.host.await_listener(":10250");
        self.host.await_success("the node is ready", has_node);
        let pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": { "name": "first" },
            "spec": {
                "automountServiceAccountToken": false,
                "containers": [{
                    "name": "first",
                    "image": Self::IMAGE,
                    "command": ["sleep", "infinity"],
                    "securityContext": {
                        "runAsNonRoot": true,
                        "runAsUser": 1000,
                        "allowPrivilegeEscalation": false,
                        "capabilities": { "drop": ["ALL"] },
                        "seccompProfile": { "type": "RuntimeDefault" },
                    },
                }],
            },
        });
        self.apply(&pod.to_string());
        let is_ready = || self.ask(["wait", "pod/first", "--for=condition=Ready", "--timeout=30s"]);
        self.host.await_success("a pod is ready", is_ready);
        let exec = || self.ask(["exec", "first", "--", "vx", "--version"]);
        self.host.await_success("vx runs in a pod", exec);
        let delete = || self.ask(["delete", "pod/first", "--force", "--ignore-not-found"]);
        self.host.await_success("the pod is gone", delete);
    }

    fn import(&self, name: &str, command: &[&str], programs: &[&str]) -> String {
        let script = include_str!("image.sh");
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("image-layers");
        fs::create_dir_all(&cache).unwrap();
        // Held until the layers have been read, as another test may have newer ones to write.
        let lock = File::create(cache.join("lock")).unwrap();
        lock.lock().unwrap();
        let mut builder = self
            .host
            .near("sh")
            .args(["-ec", script, "image", name, &json!(command).to_string()])
            .args(programs)
            .env("RECIPE", script)
            .env("GIT", which::which("git").unwrap())
            .within(&cache)
            .spawn();
        let mut ctr =
            self.host.root_sh("timeout 10m ctr --namespace k8s.io images import -").command;
        let imported = ctr.stdin(builder.stdout.take().unwrap()).output().unwrap();
        // It holds the pipe open, on which the builder would wait if `ctr` has failed.
        drop(ctr);
        let built = Outcome::from(builder);
        assert!(
            built.code == Some(0) && imported.status.success(),
            "{name}\n{built}\n{imported:?}"
        );
        name.into()
    }

    /// Waits until a pod runs that is not being deleted. There must be no second.
    fn only_pod(&self) -> String {
        let mut names = Vec::new();
        self.host.wait_until("a pod runs", || {
            let list = ["get", "pods", "--field-selector=status.phase=Running", "--output=json"];
            let pods = self.ask(list).exits(0).json();
            let pods = pods["items"].as_array().unwrap().iter().map(|pod| &pod["metadata"]);
            let staying = pods.filter(|pod| pod["deletionTimestamp"].is_null());
            names = staying.map(|pod| pod["name"].as_str().unwrap().to_owned()).collect();
            !names.is_empty()
        });
        assert_eq!(names.len(), 1, "several pods run: {names:?}");
        names.remove(0)
    }
}

impl Machine for Cluster {
    fn setting(&self) -> Value {
        let (namespace, image) = (Self::NAMESPACE, Self::IMAGE);
        json!({
            "kubernetes": { "context": "work", "namespace": namespace, "image": image, "pod": {} }
        })
    }

    fn host(&self) -> &Host {
        &self.host
    }

    fn share_port(&self, port: u16) -> String {
        self.host.share_port(&self.host.address, port)
    }

    fn sh(&self, script: &str) -> Call {
        self.admin(["exec", "--quiet", "--stdin", &self.only_pod(), "--", "sh", "-ec", script])
    }
}

fn kubectl() -> PathBuf {
    tools::in_project(".tools/kubernetes/bin/kubectl")
}
