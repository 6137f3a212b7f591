# Airflow, its database and one pulsepath project on one host. docs/airflow.md says how to start it.
name: pulsepath

x-airflow: &airflow
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      UID: ${PULSEPATH_UID:-1000}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    # Secrets that the project's config names, such as a webhook's address.
    - path: ${PULSEPATH_PROJECT:?name the folder that holds pulsepath.toml}/.env
      required: false
  environment:
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${POSTGRES_PASSWORD:?set a password of letters and digits}@postgres:5432/airflow
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    AIRFLOW__CORE__PARALLELISM: "3"
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__SCHEDULER__MP_START_METHOD: forkserver
    AIRFLOW__SCHEDULER__MP_FORKSERVER_PRELOAD: airflow.executors.local_executor,pulsepath.airflow.preload
    AIRFLOW__API__ENABLE_SWAGGER_UI: "false"
  volumes:
    # Holds the task logs, and the keys and password that Airflow generates at its first start.
    - airflow:/airflow
    - type: bind
      source: ${PULSEPATH_PROJECT:?name the folder that holds pulsepath.toml}
      target: /project
      bind:
        create_host_path: false

x-health: &health
  interval: 60s
  timeout: 30s
  retries: 3
  start_period: 120s
  start_interval: 5s

services:
  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set a password of letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      # Over TCP, since the server that creates the database answers on its socket too.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, airflow]

  migrate:
    <<: *airflow
    command: [airflow, db, migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  api-server:
    <<: *airflow
    command: [airflow, api-server, --port, "8080"]
    ports:
      - 127.0.0.1:${AIRFLOW_PORT:-8080}:8080
    depends_on:
      migrate: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/api/v2/monitor/health')"]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    depends_on:
      migrate: { condition: service_completed_successfully }
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    depends_on:
      # A task that starts before the API is up fails.
      api-server: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

volumes:
  airflow:
  postgres:
