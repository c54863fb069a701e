# The base with local machines: jobs run in hutchd's own pod, held by Landlock, and die with it.
# The image `hutch` must have hutchd, and the programs that jobs use.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hutch
resources:
  - ../base
  - workspace.yaml
patches:
  - path: hutchd.yaml
  - target: {kind: Role|RoleBinding|NetworkPolicy} # it makes no pods
    patch: "{apiVersion: v1, kind: Any, metadata: {name: any}, $patch: delete}"
