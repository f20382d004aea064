apiVersion: apps/v1
kind: Deployment
metadata:
  name: siesta-worker
spec:
  # KEDA sets the replicas. A worker that cannot reach a service exits, and this holds the rollout until that shows.
  minReadySeconds: 30
  selector:
    matchLabels: { app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/component: worker }
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: worker }
      terminationGracePeriodSeconds: 150
      containers:
        - name: siesta
          args: [worker]
          envFrom:
            - configMapRef: { name: siesta }
            - secretRef: { name: siesta }
            - secretRef: { name: siesta-sandbox }
          env:
            - { name: SIESTA_DRAIN_SECONDS, value: "120" }
            # Temporal has a backlog to scale by only once these are full.
            - { name: SIESTA_WORKER_SLOTS, value: "50" }
            # The operator's token is for the API alone.
            - { name: SIESTA_TOKEN, value: "" }
          startupProbe:
            httpGet: { path: /livez, port: metrics }
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: { path: /livez, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            readOnlyRootFilesystem: true
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: siesta-worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: worker }
