# LocalStack on loopback, for pipelines/localstack.yaml and terraform/examples/localstack:
#
#   docker compose -f deploy/compose.localstack.yaml up --wait
#
# Once the buckets and the queue exist, this adds a worker, with its status page on port 9090:
#
#   SCRUBLINE_KEY=... docker compose -f deploy/compose.localstack.yaml --profile worker up --build
services:
  localstack:
    # Images from 2026.3.0 on do not start without a LocalStack account's token.
    image: localstack/localstack:4.14.0
    ports:
      - "127.0.0.1:${LOCALSTACK_PORT:-4566}:4566"
    environment:
      SERVICES: s3,sqs,sns,sts,iam,kms,secretsmanager,events,cloudwatch
      EAGER_SERVICE_LOADING: "1"
      # Queue URLs take the form http://127.0.0.1:PORT/ACCOUNT/NAME, which needs no DNS.
      LOCALSTACK_HOST: "127.0.0.1:${LOCALSTACK_PORT:-4566}"
      SQS_ENDPOINT_STRATEGY: "off"
      SQS_DISABLE_CLOUDWATCH_METRICS: "1"
      DISABLE_EVENTS: "1"
      SKIP_SSL_CERT_DOWNLOAD: "1"

  scrubline:
    profiles: [worker]
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [run, /etc/scrubline/pipeline.yaml, --listen, "0.0.0.0:9090"]
    depends_on:
      localstack:
        condition: service_healthy
    ports:
      - "127.0.0.1:${SCRUBLINE_PORT:-9090}:9090"
    environment:
      SCRUBLINE_KEY: ${SCRUBLINE_KEY:-}
      SCRUBLINE_LOG_FORMAT: text
      LOCALSTACK_URL: http://localstack:4566
      AWS_ACCESS_KEY_ID: test
      AWS_SECRET_ACCESS_KEY: test
      AWS_REGION: us-east-1
      AWS_EC2_METADATA_DISABLED: "true"
    volumes:
      - ../pipelines/localstack.yaml:/etc/scrubline/pipeline.yaml:ro
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # 25 seconds of grace and 4 of clean-up.
    stop_grace_period: 35s
