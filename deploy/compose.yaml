# radobs with PostgreSQL on one machine. docs/deploy.md says how to make the .env beside this file.
name: radobs

services:
  radobs:
    image: radobs:0.1.0
    build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
    env_file: [.env]
    environment:
      RADOBS_CONFIG: /etc/radobs/radobs.toml
      RADOBS_DATABASE_URL: postgresql://radobs:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/radobs
      # The container's own interfaces. `ports` decides who can reach them.
      RADOBS_HTTP_HOST: 0.0.0.0
      RADOBS_FEEDS__MAIN__HOST: 0.0.0.0
    ports:
      - 127.0.0.1:8080:8080
      - ${MLLP_ADDRESS:-127.0.0.1}:2575:2575
    volumes:
      - ./radobs.toml:/etc/radobs/radobs.toml:ro
      - data:/var/lib/radobs
    networks: [default, store]
    depends_on:
      postgres: {condition: service_healthy}
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    restart: unless-stopped
    stop_grace_period: 90s

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: radobs
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [store]
    healthcheck:
      # Over TCP, as the server that sets up a new database answers on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, radobs]
      interval: 5s
      retries: 24
    shm_size: 256mb
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

networks:
  store: {internal: true}

volumes:
  data:
  postgres:
