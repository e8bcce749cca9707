apiVersion: v1
kind: Namespace
metadata:
  name: agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vexillum
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: vexillum }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: User, name: tester }
