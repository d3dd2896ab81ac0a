# Not run where claw was developed, which has no container engine.
#
#   for name in OWNER_PASSWORD GATEWAY_PASSWORD AUDIT_KEY; do echo "$name=$(openssl rand -hex 32)"; done > .env
#   docker compose up -d
#   docker compose run --rm gateway token create anns-laptop --user ann@example.com
#
# Caddy makes a certificate for localhost with a CA of its own. Give it your name in place of localhost.
x-claw: &claw
  build: {context: ../.., dockerfile: examples/fleet/Dockerfile}
  volumes: ["./config:/etc/claw:ro"]

services:
  postgres:
    image: postgres:15
    environment: {POSTGRES_DB: claw, POSTGRES_PASSWORD: "${OWNER_PASSWORD:?}"}
    configs: [{source: role, target: /docker-entrypoint-initdb.d/role.sql}]
    volumes: ["data:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres], interval: 2s, retries: 30}

  setup:
    <<: *claw
    command: [database, setup, --role, gateway]
    environment:
      DATABASE_URL: "postgres://postgres:${OWNER_PASSWORD:?}@postgres/claw"
      AUDIT_KEY: "${AUDIT_KEY:?}"
    depends_on: {postgres: {condition: service_healthy}}

  gateway:
    <<: *claw
    environment:
      DATABASE_URL: "postgres://gateway:${GATEWAY_PASSWORD:?}@postgres/claw"
      AUDIT_KEY: "${AUDIT_KEY:?}"
    depends_on: {setup: {condition: service_completed_successfully}}
    deploy: {replicas: 3}
    restart: unless-stopped
    stop_grace_period: 30s

  proxy:
    image: caddy:2
    configs: [{source: proxy, target: /etc/caddy/Caddyfile}]
    ports: ["127.0.0.1:443:443"]
    volumes: ["certificates:/data"]

configs:
  role:
    content: "CREATE ROLE gateway LOGIN PASSWORD '${GATEWAY_PASSWORD:?}';"
  proxy:
    content: |
      localhost {
        respond /metrics 404
        reverse_proxy {
          dynamic a gateway 7717
          lb_try_duration 3s
        }
      }

volumes: {data: {}, certificates: {}}
