locals {
  # Empty for an image that is not in ECR.
  ecr_repositories = [
    for part in regexall("^(?P<account>[0-9]{12})\\.dkr\\.ecr(?:-fips)?\\.(?P<region>[a-z0-9-]+)\\.[^/]+/(?P<name>[^:@]+)", var.image) :
    "arn:${data.aws_partition.current.partition}:ecr:${part.region}:${part.account}:repository/${part.name}"
  ]
}

resource "aws_iam_role_policy" "read_pipeline" {
  name = "${var.name}-pipeline-file"
  role = var.scrubline.role.name

  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = ["s3:GetObject"], Resource = ["${module.pipeline_bucket.arn}/*"] }]
  })
}

# ECS uses this role to start a task. The task itself never has it.
resource "aws_iam_role" "execution" {
  name = "${var.name}-execution"
  tags = var.tags

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "ecs-tasks.amazonaws.com" }
      Action    = "sts:AssumeRole"
      Condition = { StringEquals = { "aws:SourceAccount" = local.account } }
    }]
  })
}

resource "aws_iam_role_policy" "execution" {
  name = "start-tasks"
  role = aws_iam_role.execution.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [for statement in [
      {
        Sid      = "Logs"
        Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
        Resource = ["${aws_cloudwatch_log_group.this.arn}:*"]
      },
      {
        Sid      = "Secret"
        Action   = ["secretsmanager:GetSecretValue"]
        Resource = [var.scrubline.key_secret.arn]
      },
      {
        Sid       = "SecretKey"
        Action    = ["kms:Decrypt"]
        Resource  = compact([var.scrubline.key_secret.kms_key_arn])
        Condition = { StringEquals = { "kms:ViaService" = "secretsmanager.${local.region}.amazonaws.com" } }
      },
      {
        Sid      = "Image"
        Action   = ["ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"]
        Resource = local.ecr_repositories
      },
      # This action takes no resource.
      {
        Sid      = "Login"
        Action   = ["ecr:GetAuthorizationToken"]
        Resource = length(local.ecr_repositories) > 0 ? ["*"] : []
      },
    ] : merge(statement, { Effect = "Allow" }) if length(statement.Resource) > 0]
  })
}

resource "aws_security_group" "this" {
  name_prefix = "${var.name}-"
  description = "Tasks of ${var.name}"
  vpc_id      = var.network.vpc_id
  tags        = var.tags
}

resource "aws_vpc_security_group_egress_rule" "https" {
  security_group_id = aws_security_group.this.id
  description       = "AWS APIs"
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
  tags              = var.tags
}

resource "aws_vpc_security_group_ingress_rule" "status" {
  count = length(var.network.status_cidrs)

  security_group_id = aws_security_group.this.id
  description       = "Metrics and status page"
  cidr_ipv4         = var.network.status_cidrs[count.index]
  ip_protocol       = "tcp"
  from_port         = local.status_port
  to_port           = local.status_port
  tags              = var.tags
}
