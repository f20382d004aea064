# Siesta and the services that it needs, on one machine. See docs/deploy.md.
name: siesta

x-siesta: &siesta
  image: siesta
  pull_policy: never
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-connected: &connected
  <<: *siesta
  env_file: .env
  networks: [default, sandboxes]
  depends_on:
    postgres: { condition: service_healthy }
    temporal-namespace: { condition: service_completed_successfully }
    s3-bucket: { condition: service_completed_successfully }

x-settings: &settings
  SIESTA_DATABASE_URL: postgres://siesta:${POSTGRES_PASSWORD:?}@postgres/siesta?sslmode=disable
  TEMPORAL_ADDRESS: temporal:7233
  SIESTA_TEMPORAL_UI: http://localhost:8233
  SIESTA_STORE_URL: s3://siesta
  AWS_ENDPOINT: http://s3:8333
  AWS_ALLOW_HTTP: "true"
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: siesta
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?}
  SIESTA_SECRET: ${SIESTA_SECRET:?}
  SIESTA_SANDBOX_HOSTS: sandbox-host:7979
  SIESTA_SANDBOX_SECRET: ${SIESTA_SANDBOX_SECRET:?}
  SIESTA_PUBLIC_URL: ${SIESTA_PUBLIC_URL:-http://localhost:7878}
  SIESTA_PREVIEW_URL: ${SIESTA_PREVIEW_URL:-http://localhost:7878}
  SIESTA_METRICS_ADDRESS: 0.0.0.0:9464

x-health: &health
  interval: 5s
  timeout: 3s
  retries: 6
  start_period: 2m

services:
  api:
    <<: *connected
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [api, --host, 0.0.0.0, --port, "7878"]
    environment:
      <<: *settings
      SIESTA_TOKEN: ${SIESTA_TOKEN:?}
    ports: ["127.0.0.1:7878:7878"]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:7878/readyz"]

  worker:
    <<: *connected
    command: [worker]
    environment:
      <<: *settings
      SIESTA_TOKEN: ""
      SIESTA_CALL_HOSTS: call-host:7980
      SIESTA_DRAIN_SECONDS: "120"
    stop_grace_period: 150s
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:9464/livez"]

  # It keeps model calls while the worker is restarted or upgraded.
  call-host:
    <<: *siesta
    command: [call-host, --host, 0.0.0.0, --port, "7980"]
    env_file: .env
    environment:
      SIESTA_SECRET: ${SIESTA_SECRET:?}
      SIESTA_TOKEN: ""
      SIESTA_METRICS_ADDRESS: 0.0.0.0:9464
      SIESTA_DRAIN_SECONDS: "600"
    # So that Compose stops it first: it takes a worker to collect its calls.
    depends_on: [worker]
    stop_grace_period: 630s
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:9464/livez"]

  # It runs what models write, so it has no other secret, and shares no network with Postgres, Temporal or S3.
  sandbox-host:
    <<: *siesta
    command: [sandbox-host, --host, 0.0.0.0, --port, "7979"]
    environment:
      SIESTA_SANDBOX_SECRET: ${SIESTA_SANDBOX_SECRET:?}
      SIESTA_MAX_SANDBOXES: ${SIESTA_MAX_SANDBOXES:-}
      SIESTA_SANDBOX_MEMORY_MB: ${SIESTA_SANDBOX_MEMORY_MB:-}
      SIESTA_SANDBOX_DISK_MB: ${SIESTA_SANDBOX_DISK_MB:-}
      SIESTA_SANDBOX_PROCESSES: ${SIESTA_SANDBOX_PROCESSES:-}
      SIESTA_APP_MEMORY_MB: ${SIESTA_APP_MEMORY_MB:-}
      SIESTA_ALLOW_HOSTS: ${SIESTA_ALLOW_HOSTS:-}
      SIESTA_LOG: ${SIESTA_LOG:-}
      SIESTA_LOG_FORMAT: ${SIESTA_LOG_FORMAT:-}
      SIESTA_METRICS_ADDRESS: 0.0.0.0:9464
      SIESTA_DRAIN_SECONDS: "600"
    networks: [sandboxes]
    volumes: ["sandboxes:/var/lib/siesta"]
    # bubblewrap makes user namespaces and mounts /proc in them, which Docker's defaults forbid.
    security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    # So that Compose stops it first: it takes a worker to put its sandboxes away.
    depends_on: [worker]
    stop_grace_period: 630s
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:7979/livez"]

  postgres:
    image: postgres:18
    restart: unless-stopped
    # Temporal takes up to about 120, and each API or worker 16.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: siesta
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 256m
    healthcheck:
      <<: *health
      # Over TCP, because the server that first makes the database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=siesta]

  temporal-schema:
    image: &temporal-tools temporalio/admin-tools:1.31.0
    entrypoint: [sh, /setup/temporal-schema.sh]
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["./compose:/setup:ro"]
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: siesta
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /setup/temporal-dynamic.yaml
      LOG_LEVEL: warn
    volumes: ["./compose:/setup:ro"]
    depends_on:
      temporal-schema: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, nc, -z, 127.0.0.1, "7233"]

  temporal-namespace:
    image: *temporal-tools
    entrypoint: [sh, /setup/temporal-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    volumes: ["./compose:/setup:ro"]
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    # It has no authentication.
    ports: ["127.0.0.1:8233:8080"]
    depends_on:
      temporal: { condition: service_healthy }

  s3:
    image: &seaweedfs chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -dir=/data
      # Only the S3 gateway asks for a key, so the rest stays on the container's loopback.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -volume.preStopSeconds=0
    environment:
      AWS_ACCESS_KEY_ID: siesta
      AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?}
    volumes: ["s3:/data"]
    # It takes half a minute to stop.
    stop_grace_period: 60s
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8333/healthz"]

  s3-bucket:
    image: *seaweedfs
    entrypoint: [sh, /setup/s3-bucket.sh]
    network_mode: service:s3
    volumes: ["./compose:/setup:ro"]
    depends_on:
      s3: { condition: service_healthy }

  proxy:
    profiles: [tls]
    image: caddy:2.11.2
    restart: unless-stopped
    environment:
      SIESTA_PUBLIC_URL: ${SIESTA_PUBLIC_URL:-}
      SIESTA_PREVIEW_URL: ${SIESTA_PREVIEW_URL:-}
    ports: ["80:80", "443:443", "7900-7919:7900-7919"]
    volumes: ["./compose/Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    depends_on: [api]

networks:
  sandboxes:

volumes:
  certificates:
  postgres:
  s3:
  sandboxes:
