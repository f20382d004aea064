apiVersion: apps/v1
kind: Deployment
metadata:
  name: siesta-sandbox-host
spec:
  replicas: 2
  # Cluster DNS may take this long to name a new host, and the old one must not drain before then.
  minReadySeconds: 30
  selector:
    matchLabels: { app.kubernetes.io/component: sandbox-host }
  template:
    metadata:
      labels: { app.kubernetes.io/component: sandbox-host }
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: sandbox-host }
      terminationGracePeriodSeconds: 630
      # Kubernetes allows an unmasked /proc only with this.
      hostUsers: false
      containers:
        - name: siesta
          args: [sandbox-host, --host, 0.0.0.0, --port, "7979"]
          envFrom:
            - configMapRef: { name: siesta-sandbox-host }
            - secretRef: { name: siesta-sandbox }
          env:
            - { name: SIESTA_DRAIN_SECONDS, value: "600" }
          ports:
            - { name: sandboxes, containerPort: 7979 }
          startupProbe:
            httpGet: { path: /livez, port: sandboxes }
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: { path: /livez, port: sandboxes }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: "2", memory: 8Gi, ephemeral-storage: 10Gi }
            # Above the sum of its sandboxes' limits: passing this one ends them all.
            limits: { memory: 18Gi }
          # bubblewrap makes user namespaces and mounts /proc in them, which the defaults forbid.
          securityContext:
            procMount: Unmasked
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
---
apiVersion: v1
kind: Service
metadata:
  name: siesta-sandbox-host
spec:
  clusterIP: None
  # A host that is stopping must stay in DNS until its sandboxes are put away.
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/component: sandbox-host }
  ports:
    - { name: sandboxes, port: 7979 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: siesta-sandbox-host
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: sandbox-host }
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 7979 }]
      from:
        - podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/component, operator: In, values: [api, worker] }
    - ports: [{ port: 9464 }]
  # DNS and public addresses, so not Temporal, Postgres or a cloud's metadata service.
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: siesta-sandbox-host
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: sandbox-host }
