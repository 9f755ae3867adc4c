global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tagshard
    scheme: https
    tls_config:
      ca_file: /run/secrets/ca.pem
      server_name: tagshard
    authorization:
      credentials_file: /run/secrets/metrics-key
    static_configs:
      - targets: ["node1:7070", "node2:7070", "node3:7070", "router1:7070", "router2:7070"]
