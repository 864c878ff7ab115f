# Several workers with Redis and PostgreSQL. Put the key, the tokens and a POSTGRES_PASSWORD in
# deploy/.env, then:
#   docker compose -f deploy/compose.workers.yaml up --detach --build --scale rapport=5
name: rapport

services:
  rapport:
    extends: {file: compose.yaml, service: rapport}
    environment:
      RAPPORT_DATABASE_URL: postgresql://rapport@postgres/rapport
      # Apart from the address, where a password would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in deploy/.env}
    depends_on:
      redis: {condition: service_healthy}
      postgres: {condition: service_healthy}
    # Only one container can have the dashboard's port on the host.
    ports: !reset []
    deploy:
      replicas: 2

  # One more worker like those, through which the host reaches the dashboard.
  dashboard:
    extends: {service: rapport}
    ports: !override
      - 127.0.0.1:8643:8643
    deploy:
      replicas: 1

  redis:
    extends: {file: compose.yaml, service: redis}

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: rapport
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [stores]
    healthcheck:
      # Over TCP, which the image opens only once it has made the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rapport]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  stores: {internal: true}

volumes:
  home:
  redis:
  postgres:
