# See docs/cluster.md. The server needs a key before it starts.
name: fixbase

services:
  fixbase:
    build: .
    image: fixbase:local
    pull_policy: build
    init: true
    restart: unless-stopped
    stop_grace_period: 40s
    environment:
      FIXBASE_DATABASE_URL: postgresql://fixbase@database/fixbase
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - indexes:/data
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: fixbase
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that runs during the first start listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fixbase]
      interval: 5s
      retries: 20

volumes:
  database:
  indexes:
