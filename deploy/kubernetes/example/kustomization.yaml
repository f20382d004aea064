apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: siesta
resources: [../base, namespace.yaml, ingress.yaml]
images:
  - { name: siesta, newName: registry.example.com/siesta, newTag: 0.1.0 }
configMapGenerator:
  - name: siesta
    behavior: merge
    literals:
      # Keep these two under one domain that serves nothing else. See docs/previews.md.
      - SIESTA_PUBLIC_URL=https://siesta.example.com
      - SIESTA_PREVIEW_URL=https://previews.example.com
      - SIESTA_SIGNUP=invite
      # KEDA dials this too, from its own namespace.
      - TEMPORAL_ADDRESS=temporal-frontend.temporal.svc:7233
      - SIESTA_STORE_URL=s3://siesta
      - AWS_REGION=us-east-1
secretGenerator:
  - { name: siesta, envs: [siesta.env] }
  - { name: siesta-sandbox, envs: [sandbox.env] }
patches:
  - target: { kind: ScaledObject, name: siesta-api }
    patch: |
      - op: replace
        path: /spec/triggers/0/metadata/serverAddress
        value: http://prometheus-server.monitoring.svc
