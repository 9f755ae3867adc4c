# Gives the nodes' addresses to --join. None is ready until they have found each other.
apiVersion: v1
kind: Service
metadata:
  name: tagshard-nodes
  namespace: tagshard
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: node}
  ports:
    - {name: client, port: 7070, targetPort: client}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tagshard
  namespace: tagshard
spec:
  serviceName: tagshard-nodes
  replicas: 3
  # A node is not ready without a majority, so they must start together.
  podManagementPolicy: Parallel
  # Time for a restarted node's replicas to catch up before the next one stops.
  minReadySeconds: 30
  selector:
    matchLabels: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: node}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: node}
    spec:
      automountServiceAccountToken: false
      # The Service "tagshard" would otherwise add TAGSHARD_* variables, which are read as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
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
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: node}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: node}
      containers:
        - name: tagshard
          image: tagshard:local
          args: [node, "--id=$(POD_NAME)", --data=/data/node, "--peer=:7071", --memory=2GiB]
          envFrom:
            - configMapRef: {name: tagshard}
          env:
            - name: TAGSHARD_ADVERTISE
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            # Empty, which is no zone, where Kubernetes does not copy this label to pods.
            - name: TAGSHARD_ZONE
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}
            - {name: GOMEMLIMIT, value: 3GiB}
          ports:
            - {name: client, containerPort: 7070}
            - {name: peer, containerPort: 7071}
            - {name: gossip, containerPort: 7072}
            - {name: gossip-udp, containerPort: 7072, protocol: UDP}
          startupProbe:
            httpGet: {path: /healthz, port: client, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: client, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: client, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 2
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /etc/tagshard, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: secrets
          secret: {secretName: tagshard, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tagshard-nodes
  namespace: tagshard
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tagshard, app.kubernetes.io/component: node}
