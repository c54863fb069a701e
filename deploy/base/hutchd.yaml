# One hutchd on SQLite. It needs a Secret named hutchd, with the key `token`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hutchd
spec:
  replicas: 1
  strategy:
    type: Recreate # a SQLite file has one hutchd; jobs keep running meanwhile
  selector:
    matchLabels:
      app.kubernetes.io/name: hutchd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hutchd
      annotations:
        agent-image: hutch
        machine-image: debian:stable-slim
    spec:
      serviceAccountName: hutchd
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: hutchd
          image: hutch
          command: [hutchd]
          args:
            - --backend=kube
            - --listen=0.0.0.0:7878
            - --data=/data
            - --agent-image=$(AGENT_IMAGE)
            - --image=$(MACHINE_IMAGE)
          env:
            - name: HUTCH_TOKEN
              valueFrom:
                secretKeyRef: {name: hutchd, key: token}
            - name: AGENT_IMAGE
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['agent-image']"}
            - name: MACHINE_IMAGE
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['machine-image']"}
          ports:
            - name: api
              containerPort: 7878
          readinessProbe:
            httpGet: {path: /health, port: api}
            periodSeconds: 2
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: hutchd}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hutchd
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: hutchd
spec:
  selector:
    app.kubernetes.io/name: hutchd
  ports:
    - name: api
      port: 7878
