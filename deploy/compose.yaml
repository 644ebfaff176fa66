# A registry on PostgreSQL and an S3 server, on this machine's loopback. From a checkout:
#   export DATABASE_PASSWORD=$(openssl rand -hex 16) STORAGE_PASSWORD=$(openssl rand -hex 16)
#   docker compose --file deploy/compose.yaml up --wait
#   docker compose --file deploy/compose.yaml exec -T registry cat admin.token |
#     wardian login 127.0.0.1:8420 --token-stdin
# The tests validate this file, but do not start it.
name: wardian

services:
  registry:
    build: { context: .., dockerfile: deploy/Containerfile }
    command: [wardian-registry, serve]
    environment:
      WARDIAN_REGISTRY_DATABASE: postgres://wardian:${DATABASE_PASSWORD:?choose a password}@database/wardian
      WARDIAN_REGISTRY_STORAGE: s3://archives
      AWS_ENDPOINT: http://storage:9000
      AWS_ALLOW_HTTP: "true"
      AWS_REGION: us-east-1
      AWS_ACCESS_KEY_ID: wardian
      AWS_SECRET_ACCESS_KEY: ${STORAGE_PASSWORD:?choose a password}
    ports: ["127.0.0.1:8420:8420"]
    volumes: [registry:/var/lib/wardian]
    depends_on:
      database: { condition: service_healthy }
      storage: { condition: service_healthy }
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8420/readyz"]
      interval: 5s
    restart: unless-stopped

  database:
    image: docker.io/library/postgres:18
    environment:
      POSTGRES_USER: wardian
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?choose a password}
    volumes: [database:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, wardian]
      interval: 5s
    restart: unless-stopped

  storage:
    image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    # A directory at the top of its data is a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/archives && exec minio server /data"]
    environment:
      MINIO_ROOT_USER: wardian
      MINIO_ROOT_PASSWORD: ${STORAGE_PASSWORD:?choose a password}
    volumes: [storage:/data]
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 5s
    restart: unless-stopped

volumes:
  database:
  registry:
  storage:
