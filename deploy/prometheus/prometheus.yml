# Paths are relative to this file. Make the token with
#   radobs tokens create prometheus --role monitor > radobs-token
rule_files: [alerts.yml]
scrape_configs:
  - job_name: radobs
    authorization: {credentials_file: radobs-token}
    static_configs:
      - targets: ["127.0.0.1:8080"]
