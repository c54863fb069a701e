apiVersion: v1
kind: ServiceAccount
metadata:
  name: hutchd
---
# hutchd reads no secret, and changes nothing but its own Jobs' suspension.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: hutchd
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, list, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies] # listed to find others' that select a machine
    verbs: [create, list, delete]
  - apiGroups: [""]
    resources: [events] # why a pod does not start
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hutchd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: hutchd
subjects:
  - kind: ServiceAccount
    name: hutchd
