# Airflow on Celery with a CPU and a GPU worker. `make deployment PROFILE=full` writes the .env that this needs.
name: pancan

x-environment: &environment
  AIRFLOW_HOME: /var/lib/pancan/airflow
  AIRFLOW__CORE__DAGS_FOLDER: /workspace/dags
  AIRFLOW__CORE__PLUGINS_FOLDER: /workspace/plugins
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run make deployment}
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__HOSTNAME_CALLABLE: airflow.utils.net.get_host_ip_address
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${POSTGRES_PASSWORD:?}@postgres:5432/airflow
  AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg://airflow:${POSTGRES_PASSWORD}@postgres:5432/airflow
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
  # Redis hands a task to a second worker after this long, so it must outlast the tasks' timeout of 12 hours.
  AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: "86400"
  AIRFLOW__API__BASE_URL: ${BASE_URL:-http://127.0.0.1:8080}
  AIRFLOW__API__SECRET_KEY: ${API_SECRET:?}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?}
  AIRFLOW_CONN_NOTIFY: '{"conn_type": "apprise", "extra": {"config": {"path": "${NOTIFY_URL:-}"}}}'
  PANCAN_NOTIFY: ${NOTIFY_URL:+notify}
  PANCAN_STORE: ${PANCAN_STORE:?}
  PANCAN_TASKS_DIR: /var/lib/pancan/tasks
  PYTHONPATH: /workspace:/workspace/plugins
  AWS_ENDPOINT_URL: ${S3_ENDPOINT:-}
  AWS_DEFAULT_REGION: ${S3_REGION:?}
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:-}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:-}
  NCBI_API_KEY: ${NCBI_API_KEY:-}
  SCARF_ANALYTICS: "false"

x-workspace: &workspace
  {type: bind, source: "${PANCAN_WORKSPACE:?}", target: /workspace, read_only: true}

x-patient: &patient
  {interval: 30s, timeout: 30s, retries: 5, start_period: 90s, start_interval: 5s}

x-airflow: &airflow
  image: pancan:cpu
  build: {context: .., dockerfile: docker/Dockerfile}
  environment: *environment
  volumes: [*workspace]
  restart: unless-stopped
  depends_on:
    prepare: {condition: service_completed_successfully}

x-worker-check: &worker-check
  <<: *patient
  test: [CMD-SHELL, 'celery --app airflow.providers.celery.executors.celery_executor.app inspect ping --destination "celery@$$(hostname)"']

services:
  postgres:
    image: postgres:18
    user: postgres
    environment: {POSTGRES_USER: airflow, POSTGRES_DB: airflow, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}"}
    volumes: [postgres:/var/lib/postgresql]
    restart: unless-stopped
    healthcheck: {<<: *patient, test: [CMD, pg_isready, --host=127.0.0.1, --username=airflow]}

  redis:
    image: redis:8
    user: redis
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}", --save, ""]
    environment: {REDISCLI_AUTH: "${REDIS_PASSWORD}"}
    restart: unless-stopped
    healthcheck: {<<: *patient, test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]}

  s3:
    image: chrislusf/seaweedfs:4.18
    profiles: [local-s3]
    user: seaweed
    # Only the S3 port asks for keys, so the other parts stay on the container's own loopback.
    command:
      [server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -master.telemetry=false, -master.volumeSizeLimitMB=1024,
       -volume.max=0, -s3, -s3.ip.bind=0.0.0.0, -s3.port=8333, -s3.port.iceberg=0]
    environment: {AWS_ACCESS_KEY_ID: "${S3_ACCESS_KEY:-}", AWS_SECRET_ACCESS_KEY: "${S3_SECRET_KEY:-}"}
    ports: ["127.0.0.1:8333:8333"]
    volumes: [s3:/data]
    restart: unless-stopped
    healthcheck: {<<: *patient, test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]}

  prepare:
    <<: *airflow
    command: [python, -m, pancan_airflow.prepare]
    environment: {<<: *environment, ADMIN_PASSWORD: "${ADMIN_PASSWORD:?}"}
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      s3: {condition: service_healthy, required: false}

  api-server:
    <<: *airflow
    command: [airflow, api-server]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck: {<<: *patient, test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/api/v2/version"]}

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck: {<<: *patient, test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]}

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck: {<<: *patient, test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]}

  worker:
    <<: *airflow
    command: [airflow, celery, worker, --queues, default, --concurrency, "${WORKER_SLOTS:-4}"]
    volumes: [*workspace, worker:/var/lib/pancan]
    healthcheck: *worker-check

  gpu-worker:
    <<: *airflow
    image: pancan:gpu
    build: {context: .., dockerfile: docker/Dockerfile, args: {EXTRAS: "production,gpu"}}
    command: [airflow, celery, worker, --queues, gpu, --concurrency, "1"]
    environment: {<<: *environment, PANCAN_REQUIRE_GPU: "1"}
    volumes: [*workspace, gpu-worker:/var/lib/pancan]
    healthcheck: *worker-check
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes: {postgres: {}, s3: {}, worker: {}, gpu-worker: {}}
