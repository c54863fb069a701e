apiVersion: v1
kind: Namespace
metadata:
  name: hutch
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Each machine has a policy of its own. This one holds if someone deletes a Job, and so that policy, before the pod.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: machines
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: hutch-machine
  policyTypes: [Ingress, Egress]
