apiVersion: apps/v1
kind: Deployment
metadata:
  name: siesta-call-host
spec:
  replicas: 2
  # Cluster DNS may take this long to name a new host, and the old one must not drain before then.
  minReadySeconds: 30
  selector:
    matchLabels: { app.kubernetes.io/component: call-host }
  template:
    metadata:
      labels: { app.kubernetes.io/component: call-host }
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: call-host }
      terminationGracePeriodSeconds: 1830
      containers:
        - name: siesta
          args: [call-host, --host, 0.0.0.0, --port, "7980"]
          env:
            - name: SIESTA_SECRET
              valueFrom:
                secretKeyRef: { name: siesta, key: SIESTA_SECRET }
            - { name: SIESTA_DRAIN_SECONDS, value: "1800" }
            - { name: SIESTA_LOG_FORMAT, value: json }
            - { name: SIESTA_METRICS_ADDRESS, value: "0.0.0.0:9464" }
          ports:
            - { name: calls, containerPort: 7980 }
          readinessProbe:
            httpGet: { path: /livez, port: metrics }
          livenessProbe:
            httpGet: { path: /livez, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext:
            readOnlyRootFilesystem: true
---
apiVersion: v1
kind: Service
metadata:
  name: siesta-call-host
spec:
  clusterIP: None
  selector: { app.kubernetes.io/component: call-host }
  ports:
    - { name: calls, port: 7980 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: siesta-call-host
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: call-host }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 7980 }]
      from:
        - podSelector:
            matchLabels: { app.kubernetes.io/component: worker }
    - ports: [{ port: 9464 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: siesta-call-host
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: call-host }
