# A cluster to try on one machine: docker compose -f deploy/compose.yaml up --build --detach
# It has no TLS and no tokens, and so its ports are on loopback only.
name: fbs

x-credentials: &credentials
  AWS_ACCESS_KEY_ID: fbs
  AWS_SECRET_ACCESS_KEY: for-local-trials-only

x-replica: &replica
  image: fbs:0.1.0
  pull_policy: never
  environment:
    <<: *credentials
    AWS_ENDPOINT_URL: http://s3:8333
    FBS_STORE: s3://fbs
    FBS_QUEUE: nats://nats:4222
    FBS_INSECURE: "true"
    FBS_DRAIN_DELAY: 5s
  cpus: ${FBS_CORES:-1}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s
  restart: unless-stopped
  networks:
    default: {aliases: [fbs]}
  depends_on:
    nats: {condition: service_started}
    bucket: {condition: service_completed_successfully}

services:
  fbs-1:
    <<: *replica
    build: {context: .., dockerfile: deploy/Dockerfile}
    ports: ["127.0.0.1:50051:50051"]

  fbs-2:
    <<: *replica
    ports: ["127.0.0.1:50052:50051"]

  # Balances over both replicas: docker compose -f deploy/compose.yaml run --rm client sort --type u8 9,4,7,1
  client:
    image: fbs:0.1.0
    pull_policy: never
    profiles: [client]
    environment: {FBS_SERVER: "http://fbs:50051"}
    healthcheck: {disable: true}
    volumes: ["client:/var/lib/fbs"]

  nats:
    image: nats:2.11
    entrypoint: [nats-server, --jetstream, --store_dir=/data]
    restart: unless-stopped
    volumes: ["nats:/data"]

  s3:
    image: &seaweedfs chrislusf/seaweedfs:4.18
    entrypoint: [weed, mini]
    command: [-dir=/data, -ip=127.0.0.1, -ip.bind=0.0.0.0, -metricsPort=9327, -admin.ui=false, -webdav=false]
    environment: *credentials
    restart: unless-stopped
    volumes: ["s3:/data"]

  bucket:
    image: *seaweedfs
    network_mode: service:s3
    entrypoint: [sh, -c]
    command:
      - |
        for second in $$(seq 120); do
          wget -q -O- http://127.0.0.1:8333/healthz && { echo s3.bucket.create -name fbs | weed shell; exit; }
          sleep 1
        done
        exit 1

  prometheus:
    image: prom/prometheus:v3.5.0
    entrypoint: [prometheus, --config.file=/etc/prometheus/prometheus.yaml, --storage.tsdb.path=/prometheus]
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - ./chart/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fbs.json
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./compose/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/fbs.yaml:ro
      - ./compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/fbs.yaml:ro
      - ./chart/files/dashboard.json:/etc/grafana/dashboards/fbs.json:ro

volumes:
  client:
  nats:
  prometheus:
  s3:
