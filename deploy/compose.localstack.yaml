# LocalStack on loopback, for pipelines/localstack.yaml:
#
#   docker compose -f deploy/compose.localstack.yaml up --wait
services:
  localstack:
    # Images from 2026.3.0 on do not start without a LocalStack account's token.
    image: localstack/localstack:4.14.0
    ports:
      - "127.0.0.1:${LOCALSTACK_PORT:-4566}:4566"
    environment:
      SERVICES: s3,sqs,sns,sts,iam,kms
      EAGER_SERVICE_LOADING: "1"
      # Queue URLs take the form http://127.0.0.1:PORT/ACCOUNT/NAME, which needs no DNS.
      LOCALSTACK_HOST: "127.0.0.1:${LOCALSTACK_PORT:-4566}"
      SQS_ENDPOINT_STRATEGY: "off"
      SQS_DISABLE_CLOUDWATCH_METRICS: "1"
      DISABLE_EVENTS: "1"
      SKIP_SSL_CERT_DOWNLOAD: "1"
