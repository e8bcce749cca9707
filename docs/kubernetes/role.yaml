# The least that vx needs in the namespace where its soldiers run.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vexillum
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
