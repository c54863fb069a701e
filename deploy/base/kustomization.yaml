apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hutch
resources:
  - namespace.yaml
  - rbac.yaml
  - hutchd.yaml
configurations:
  - images.yaml
