apiVersion: apps/v1
kind: Deployment
metadata:
  name: hutchd
spec:
  template:
    spec:
      automountServiceAccountToken: false
      shareProcessNamespace: true # so that the pod's first process reaps what a killed keeper leaves
      containers:
        - name: hutchd
          args:
            - --listen=0.0.0.0:7878
            - --data=/data
            - --workspace=/work
            - --max-machines=4
            - --memory=1GiB
          resources:
            limits: {memory: 6Gi} # the machines' and hutchd's own, since passing it can end them all
          volumeMounts:
            - {name: workspace, mountPath: /work}
      volumes:
        - name: workspace
          persistentVolumeClaim: {claimName: workspace}
