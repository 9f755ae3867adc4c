# Three nodes, two routers, a load balancer and Prometheus. Run deploy/make-secrets first.
name: tagshard

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  networks: [cluster]
  logging:
    driver: local

x-tagshard: &tagshard
  <<: *confined
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  user: "65532:65532"

x-member: &member
  <<: *tagshard
  stop_grace_period: 1m
  secrets: [secret, admin-key, metrics-key, cert.pem, key.pem]
  environment:
    TAGSHARD_LISTEN: ":7070"
    TAGSHARD_GOSSIP: ":7072"
    TAGSHARD_JOIN: node1:7072,node2:7072,node3:7072
    TAGSHARD_LOG_FORMAT: json
    # What short links start with.
    TAGSHARD_PUBLIC_URL: https://localhost:7070
    # Longer than the balancer takes to see /readyz fail.
    TAGSHARD_DRAIN_WAIT: 3s
    TAGSHARD_TLS_CERT: /run/secrets/cert.pem
    TAGSHARD_TLS_KEY: /run/secrets/key.pem
    TAGSHARD_SECRET_FILE: /run/secrets/secret
    TAGSHARD_ADMIN_KEY_FILE: /run/secrets/admin-key
    TAGSHARD_METRICS_KEY_FILE: /run/secrets/metrics-key

services:
  node1:
    <<: *member
    command: [node, --id=node1, --data=/data/node, "--peer=:7071"]
    volumes: ["node1:/data"]
  node2:
    <<: *member
    command: [node, --id=node2, --data=/data/node, "--peer=:7071"]
    volumes: ["node2:/data"]
  node3:
    <<: *member
    command: [node, --id=node3, --data=/data/node, "--peer=:7071"]
    volumes: ["node3:/data"]

  router1:
    <<: *member
    command: [router]
  router2:
    <<: *member
    command: [router]

  # The load balancer, under the name that the certificate has.
  tagshard:
    <<: *confined
    image: haproxy:3.2-alpine
    user: "99:99"
    entrypoint: [haproxy, -W, -db, -f, /etc/haproxy/haproxy.cfg]
    networks: [cluster, edge]
    ports: ["127.0.0.1:7070:7070"]
    secrets: [ca.pem]
    volumes: ["./haproxy.cfg:/etc/haproxy/haproxy.cfg:ro"]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    user: "65534:65534"
    entrypoint: [prometheus, --config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus]
    networks: [cluster, edge]
    ports: ["127.0.0.1:9090:9090"]
    secrets: [ca.pem, metrics-key]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  # The command line, as in: docker compose run --rm cli admin status
  cli:
    <<: *tagshard
    profiles: [cli]
    restart: "no"
    secrets: [ca.pem]
    environment:
      TAGSHARD_ADDR: tagshard:7070
      TAGSHARD_CA_CERT: /run/secrets/ca.pem
      TAGSHARD_KEY:

networks:
  cluster:
    internal: true
  edge:

volumes:
  node1:
  node2:
  node3:
  prometheus:

secrets:
  secret: {file: ../secrets/secret}
  admin-key: {file: ../secrets/admin-key}
  metrics-key: {file: ../secrets/metrics-key}
  ca.pem: {file: ../secrets/ca.pem}
  cert.pem: {file: ../secrets/cert.pem}
  key.pem: {file: ../secrets/key.pem}
