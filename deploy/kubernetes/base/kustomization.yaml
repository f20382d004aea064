# An overlay adds the image, the addresses and the two Secrets. See ../example.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [api.yaml, worker.yaml, call-host.yaml, sandbox-host.yaml, scaling.yaml]
labels:
  - pairs: { app.kubernetes.io/name: siesta }
    includeSelectors: true
configMapGenerator:
  # For the API and the workers.
  - name: siesta
    literals:
      - SIESTA_SANDBOX_HOSTS=siesta-sandbox-host:7979
      - SIESTA_CALL_HOSTS=siesta-call-host:7980
      - SIESTA_BEHIND_PROXY=true
      - SIESTA_LOG_FORMAT=json
      - SIESTA_METRICS_ADDRESS=0.0.0.0:9464
  - name: siesta-sandbox-host
    literals:
      - SIESTA_MAX_SANDBOXES=8
      - SIESTA_SANDBOX_MEMORY_MB=2048
      - SIESTA_LOG_FORMAT=json
      - SIESTA_METRICS_ADDRESS=0.0.0.0:9464
patches:
  - path: every-pod.yaml
    target: { kind: Deployment }
