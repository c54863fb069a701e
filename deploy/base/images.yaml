# An overlay's `images` also renames the images that hutchd gives to machines.
images:
  - kind: Deployment
    path: spec/template/metadata/annotations/agent-image
  - kind: Deployment
    path: spec/template/metadata/annotations/machine-image
