# One server and three workers on PostgreSQL. See docs/serve.md.
name: pipelain

x-pipelain: &pipelain
  build: .
  restart: unless-stopped
  init: true
  # Longer than --drain, so that calls under way are not paid for twice.
  stop_grace_period: 45s
  depends_on:
    postgres:
      condition: service_healthy
  volumes:
    - home:/data
  environment:
    PIPELAIN_DATABASE_URL: postgres://pipelain@postgres/pipelain
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    # These are passed on from the shell or from .env, where they are set.
    PIPELAIN_PROVIDER:
    PIPELAIN_MODEL:
    PIPELAIN_API_URL:
    PIPELAIN_API_KEY:
    OPENAI_API_KEY:
    ANTHROPIC_API_KEY:
    GEMINI_API_KEY:

services:
  serve:
    <<: *pipelain
    command: [serve, --listen, "0.0.0.0:8080", --concurrency, "0"]
    ports:
      - "127.0.0.1:8080:8080"

  worker:
    <<: *pipelain
    command: [worker]
    deploy:
      replicas: 3

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: pipelain
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pipelain]
      interval: 2s
      retries: 30

volumes:
  home:
  database:
