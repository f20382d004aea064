# The controller must carry WebSockets, keep Host, and allow request bodies of 100 MB.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: siesta
spec:
  tls:
    - secretName: siesta-tls
      hosts: [siesta.example.com, "*.previews.example.com"]
  rules:
    - host: siesta.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: siesta-api, port: { name: http } }
    - host: "*.previews.example.com"
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: siesta-api, port: { name: http } }
