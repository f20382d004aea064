apiVersion: v1
kind: Namespace
metadata:
  name: siesta
  labels:
    # For the sandbox hosts' unconfined profiles. The API and the workers meet `restricted`.
    pod-security.kubernetes.io/enforce: privileged
