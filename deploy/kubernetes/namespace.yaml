apiVersion: v1
kind: Namespace
metadata:
  name: tagshard
  labels:
    pod-security.kubernetes.io/enforce: restricted
