apiVersion: v1
kind: Namespace
metadata:
  name: radobs
  labels:
    pod-security.kubernetes.io/enforce: restricted
