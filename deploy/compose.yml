# Keyturn, PostgreSQL and Mailpit on one machine. No secret has a default: see docs/operations/kubernetes.md.
name: keyturn

x-keyturn: &keyturn
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# Only the settings named here reach Keyturn from the environment file.
x-settings: &settings
  PUBLIC_URL: ${PUBLIC_URL:-http://localhost:3000}
  TRUST_PROXY: ${TRUST_PROXY:-}
  ALLOWED_ORIGINS: ${ALLOWED_ORIGINS:-}
  REGISTRATION_ENABLED: ${REGISTRATION_ENABLED:-}
  SMTP_URL: ${SMTP_URL:-smtp://mailpit:1025}
  MAIL_FROM: ${MAIL_FROM:-no-reply@example.com}
  AUTH_JWT_SECRET: ${AUTH_JWT_SECRET:?see docs/operations/kubernetes.md}
  AUTH_JWT_SECRET_PREVIOUS: ${AUTH_JWT_SECRET_PREVIOUS:-}
  AUTH_TOKEN_PEPPER: ${AUTH_TOKEN_PEPPER:?see docs/operations/kubernetes.md}
  AUTH_ENCRYPTION_KEY: ${AUTH_ENCRYPTION_KEY:?see docs/operations/kubernetes.md}
  AUTH_ENCRYPTION_KEY_PREVIOUS: ${AUTH_ENCRYPTION_KEY_PREVIOUS:-}

services:
  postgres:
    image: postgres:18-alpine
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/operations/kubernetes.md}
      KEYTURN_OWNER_PASSWORD: ${KEYTURN_OWNER_PASSWORD:?see docs/operations/kubernetes.md}
      KEYTURN_SERVER_PASSWORD: ${KEYTURN_SERVER_PASSWORD:?see docs/operations/kubernetes.md}
    volumes:
      - postgres:/var/lib/postgresql
      - ./postgres/roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    healthcheck:
      # By TCP: while it runs roles.sql, the image listens on its socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1]
      interval: 2s
      retries: 30

  migrate:
    <<: *keyturn
    command: [migrate]
    environment:
      <<: *settings
      DATABASE_URL: postgres://keyturn_owner:${KEYTURN_OWNER_PASSWORD}@postgres/keyturn
    depends_on:
      postgres: { condition: service_healthy }

  grants:
    image: postgres:18-alpine
    user: postgres
    command: [psql, -h, postgres, -U, keyturn_owner, -d, keyturn, -f, /grants.sql]
    environment:
      PGPASSWORD: ${KEYTURN_OWNER_PASSWORD}
    volumes:
      - ./postgres/grants.sql:/grants.sql:ro
    depends_on:
      migrate: { condition: service_completed_successfully }

  keyturn:
    <<: *keyturn
    restart: unless-stopped
    environment:
      <<: *settings
      DATABASE_URL: postgres://keyturn:${KEYTURN_SERVER_PASSWORD}@postgres/keyturn
      NODE_OPTIONS: --max-old-space-size=128 --max-semi-space-size=8
    mem_limit: 256m
    stop_grace_period: 25s
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/readyz"]
      interval: 5s
    depends_on:
      grants: { condition: service_completed_successfully }
      mailpit: { condition: service_started }

  # Shows every mail, reset links included, to whoever reaches it. Set SMTP_URL before there are real users.
  mailpit:
    image: axllent/mailpit:v1.30.1
    restart: unless-stopped
    environment:
      MP_DISABLE_VERSION_CHECK: "true"
    ports: ["127.0.0.1:8025:8025"]

volumes:
  postgres:
