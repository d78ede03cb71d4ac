# The cluster test's changes to ../compose.yaml: local images, TLS and tokens, and a network with no way out.
x-sealed: &sealed
  dns: 127.0.0.1
  pull_policy: never

x-service: &service
  <<: *sealed
  image: ${COMPOSE_PROJECT_NAME}-services

x-fbs: &fbs
  <<: *sealed
  image: ${COMPOSE_PROJECT_NAME}
  volumes: ["${TEST_FILES}:/etc/fbs:ro"]

x-settings: &settings
  FBS_INSECURE: "false"
  FBS_TLS_CERT: /etc/fbs/tls.crt
  FBS_TLS_KEY: /etc/fbs/tls.key
  FBS_TOKENS: /etc/fbs/tokens

services:
  fbs-1: {<<: *fbs, environment: *settings, ports: !reset []}
  fbs-2: {<<: *fbs, environment: *settings, ports: !reset []}
  client:
    <<: *fbs
    environment: {FBS_SERVER: "https://fbs:50051", FBS_CA_CERT: /etc/fbs/ca.crt, FBS_TOKEN_FILE: /etc/fbs/token}
  nats: *service
  # It may share the replicas' cores, and with one thread it spends half as much when idle.
  s3: {<<: *service, environment: {GOMAXPROCS: "1"}}
  bucket: {image: "${COMPOSE_PROJECT_NAME}-services"}
  prometheus: {<<: *service, ports: !reset []}

networks:
  default: {internal: true}
