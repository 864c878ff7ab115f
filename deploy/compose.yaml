# One bot with Redis. Put the key and tokens in deploy/.env, then:
#   docker compose -f deploy/compose.yaml up --detach --build
name: rapport

services:
  rapport:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file:
      - path: .env
        required: false
    environment:
      RAPPORT_REDIS_URL: redis://redis:6379/0
      # For a Prometheus on this network. That port is not published.
      RAPPORT_HEALTH_HOST: 0.0.0.0
      # A published port does not lead to the container's own loopback.
      RAPPORT_DASHBOARD_HOST: 0.0.0.0
    ports:
      # The dashboard, for this host alone. Others reach it through a proxy: see nginx.conf.
      - 127.0.0.1:8643:8643
    volumes:
      - home:/data
    networks: [default, stores]
    depends_on:
      redis: {condition: service_healthy}
    restart: unless-stopped
    stop_grace_period: 30s
    init: true
    read_only: true
    tmpfs: [/tmp]  # where an upload waits until it has been checked
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  redis:
    image: redis:8-alpine
    # A message is acknowledged once Redis has it, so Redis must neither lose nor evict a write.
    # It takes no snapshots, since those would keep the bytes of erased messages.
    command: >-
      redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
      --save "" --aof-use-rdb-preamble no
    volumes:
      - redis:/data
    networks: [stores]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  stores: {internal: true}

volumes:
  home:
  redis:
