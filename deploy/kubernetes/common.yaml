# What nodes and routers share. Every flag has such a variable.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tagshard
  namespace: tagshard
data:
  TAGSHARD_LISTEN: ":7070"
  TAGSHARD_GOSSIP: ":7072"
  TAGSHARD_JOIN: tagshard-nodes:7072
  TAGSHARD_LOG_FORMAT: json
  # What short links start with.
  TAGSHARD_PUBLIC_URL: https://tagshard.tagshard.svc:7070
  # Time for a pod's removal from the Service to reach every proxy.
  TAGSHARD_DRAIN_WAIT: 5s
  TAGSHARD_TLS_CERT: /etc/tagshard/cert.pem
  TAGSHARD_TLS_KEY: /etc/tagshard/key.pem
  TAGSHARD_SECRET_FILE: /etc/tagshard/secret
  TAGSHARD_ADMIN_KEY_FILE: /etc/tagshard/admin-key
  TAGSHARD_METRICS_KEY_FILE: /etc/tagshard/metrics-key
---
# Any pod may reach the client port, which needs a key. Only members reach the others.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tagshard
  namespace: tagshard
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: tagshard}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: 7070, protocol: TCP}
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: tagshard}
      ports:
        - {port: 7071, protocol: TCP}
        - {port: 7072, protocol: TCP}
        - {port: 7072, protocol: UDP}
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: tagshard}
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
