data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}

locals {
  account     = data.aws_caller_identity.current.account_id
  region      = data.aws_region.current.region
  status_port = 9090

  # After its grace, Scrubline takes up to 4 seconds to abort uploads and give messages back.
  stop_seconds = var.grace_seconds + 10
}

# Whoever can change the pipeline file can switch redaction off, so it shares no bucket with data.
module "pipeline_bucket" {
  source = "../bucket"

  name = "${var.name}-pipeline-${substr(sha256("${local.account}/${local.region}"), 0, 16)}"
  tags = var.tags
}

# A changed file gets a new name, and so a new task definition and new tasks.
resource "aws_s3_object" "pipeline" {
  bucket       = module.pipeline_bucket.name
  key          = "${sha256(var.scrubline.pipeline)}.yaml"
  content      = var.scrubline.pipeline
  content_type = "application/yaml"

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_cloudwatch_log_group" "this" {
  name              = "/ecs/${var.name}"
  retention_in_days = var.log_retention_days
  tags              = var.tags
}

resource "aws_ecs_cluster" "this" {
  name = var.name
  tags = var.tags
}

resource "aws_ecs_cluster_capacity_providers" "this" {
  cluster_name       = aws_ecs_cluster.this.name
  capacity_providers = ["FARGATE", "FARGATE_SPOT"]
}

resource "aws_ecs_task_definition" "this" {
  family                   = var.name
  requires_compatibilities = ["FARGATE"]
  network_mode             = "awsvpc"
  cpu                      = var.task.vcpus * 1024
  memory                   = var.task.memory_gib * 1024
  task_role_arn            = var.scrubline.role.arn
  execution_role_arn       = aws_iam_role.execution.arn
  tags                     = var.tags

  runtime_platform {
    operating_system_family = "LINUX"
    cpu_architecture        = var.task.architecture
  }

  # The first 20 GiB come with the task, and cannot be asked for.
  dynamic "ephemeral_storage" {
    for_each = var.task.disk_gib > 20 ? [var.task.disk_gib] : []

    content {
      size_in_gib = ephemeral_storage.value
    }
  }

  volume {
    name = "tmp"
  }

  container_definitions = jsonencode([{
    name      = "scrubline"
    image     = var.image
    essential = true
    command = concat(
      ["run", "s3://${aws_s3_object.pipeline.bucket}/${aws_s3_object.pipeline.key}"],
      length(var.network.status_cidrs) > 0 ? ["--listen", "0.0.0.0:${local.status_port}"] : [],
    )
    stopTimeout = local.stop_seconds

    environment = [for name, value in {
      AWS_REGION           = local.region
      SCRUBLINE_GRACE_SECS = var.grace_seconds
      SCRUBLINE_LOG_FORMAT = "json"
      # A task's limits are set outside its container, which may see more cores and memory.
      SCRUBLINE_MEMORY_MIB = min(128 * (ceil(var.task.vcpus) + 1), var.task.memory_gib * 512)
      SCRUBLINE_THREADS    = ceil(var.task.vcpus)
    } : { name = name, value = tostring(value) }]

    # Naming the version keeps all tasks on one key, and replaces them when it changes.
    secrets = [{
      name      = "SCRUBLINE_KEY"
      valueFrom = join(":::", compact([var.scrubline.key_secret.arn, var.scrubline.key_secret.version]))
    }]

    user                   = "65532:65532"
    readonlyRootFilesystem = true
    linuxParameters        = { capabilities = { add = [], drop = ["ALL"] } }
    mountPoints            = [{ sourceVolume = "tmp", containerPath = "/tmp", readOnly = false }]

    logConfiguration = {
      logDriver = "awslogs"
      options = {
        awslogs-group         = aws_cloudwatch_log_group.this.name
        awslogs-region        = local.region
        awslogs-stream-prefix = "run"
      }
    }
  }])
}

resource "aws_ecs_service" "this" {
  name            = var.name
  cluster         = aws_ecs_cluster.this.arn
  task_definition = aws_ecs_task_definition.this.arn
  # One task at first, even with nothing to do, shows at once whether it can start.
  desired_count        = max(1, var.scaling.min_tasks)
  force_new_deployment = true
  propagate_tags       = "SERVICE"
  tags                 = var.tags

  capacity_provider_strategy {
    capacity_provider = var.task.spot ? "FARGATE_SPOT" : "FARGATE"
    weight            = 1
  }

  network_configuration {
    subnets          = var.network.subnet_ids
    security_groups  = [aws_security_group.this.id]
    assign_public_ip = var.network.assign_public_ip
  }

  lifecycle {
    ignore_changes = [desired_count]
  }

  depends_on = [
    aws_ecs_cluster_capacity_providers.this,
    aws_iam_role_policy.execution,
    aws_iam_role_policy.read_pipeline,
    aws_vpc_security_group_egress_rule.https,
  ]
}
