apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: siesta-worker
spec:
  scaleTargetRef: { name: siesta-worker }
  # Never none: the API is ready only while a worker polls.
  minReplicaCount: 2
  maxReplicaCount: 10
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Busy workers that keep up have no backlog either, so they go slowly.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{ type: Pods, value: 1, periodSeconds: 300 }]
  triggers:
    - type: temporal
      metadata:
        endpointFromEnv: TEMPORAL_ADDRESS
        namespace: default
        taskQueue: siesta
        queueTypes: workflow,activity
        targetQueueSize: "5"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: siesta-api
spec:
  scaleTargetRef: { name: siesta-api }
  minReplicaCount: 2
  maxReplicaCount: 6
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each pod that goes makes its clients reconnect.
        scaleDown:
          stabilizationWindowSeconds: 300
          policies: [{ type: Pods, value: 1, periodSeconds: 120 }]
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: sum(siesta_open_sockets{namespace="siesta"})
        threshold: "500"
        # No data is an error, which keeps the pods that there are.
        ignoreNullValues: "false"
