# Where applications connect. It balances TCP, so HTTP and the SDK share the port.
apiVersion: v1
kind: Service
metadata:
  name: tagshard
  namespace: tagshard
spec:
  selector: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: router}
  ports:
    - {name: client, port: 7070, targetPort: client, appProtocol: tcp}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tagshard-router
  namespace: tagshard
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: router}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: router}
    spec:
      automountServiceAccountToken: false
      # The Service "tagshard" would otherwise add TAGSHARD_* variables, which are read as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: router}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: router}
      containers:
        - name: tagshard
          image: tagshard:local
          args: [router]
          envFrom:
            - configMapRef: {name: tagshard}
          env:
            - name: TAGSHARD_ADVERTISE
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - {name: GOMEMLIMIT, value: 1536MiB}
          ports:
            - {name: client, containerPort: 7070}
            - {name: gossip, containerPort: 7072}
            - {name: gossip-udp, containerPort: 7072, protocol: UDP}
          startupProbe:
            httpGet: {path: /healthz, port: client, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: client, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: client, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /etc/tagshard, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: tagshard, defaultMode: 0440}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tagshard-routers
  namespace: tagshard
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: router}
