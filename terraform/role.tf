# scripts/check-terraform compares the actions in this file with the calls in src/, both ways.

locals {
  policy_objects = [
    for step in flatten([var.model]) : "arn:${local.partition}:s3:::${trimprefix(step, "s3://")}"
    if try(startswith(step, "s3://"), false)
  ]

  grants = {
    Queue = {
      resources = [aws_sqs_queue.inbound.arn]
      actions = concat(
        ["sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage"],
        var.allow_enqueue ? ["sqs:SendMessage"] : [],
      )
    }
    # Without ListBucket a missing object is a 403. A HEAD has no prefix for a condition to test.
    SourceBucket = {
      resources = [local.source_arn]
      actions   = ["s3:GetBucketNotification", "s3:ListBucket"]
    }
    # A batch holds each version of an object. A mirror reads only the newest.
    SourceObjects = {
      resources = ["${local.source_arn}/${var.source_bucket.prefix}*"]
      actions   = concat(["s3:GetObject"], local.is_batch ? ["s3:GetObjectVersion"] : [])
    }
    DestinationBucket = {
      resources = [local.destination_arn]
      actions   = ["s3:ListBucket"]
    }
    # Reading tells what is up to date, and is needed for a conditional write and for `verify`.
    DestinationObjects = {
      resources = ["${local.destination_arn}/${var.destination_bucket.prefix}*"]
      actions = concat(
        ["s3:AbortMultipartUpload", "s3:GetObject", "s3:PutObject"],
        local.writes_tags ? ["s3:PutObjectTagging"] : [],
        local.propagates_deletes ? ["s3:DeleteObject"] : [],
      )
    }
    Policies = {
      resources = local.policy_objects
      actions   = ["s3:GetObject"]
    }
  }

  # S3 and SQS call KMS in the role's name. The role cannot use a key by itself.
  key_grants = {
    QueueKey = {
      key     = local.kms_key_arn
      service = "sqs"
      actions = concat(["kms:Decrypt"], var.allow_enqueue ? ["kms:GenerateDataKey"] : [])
    }
    SourceKey = {
      key     = local.source_key_arn
      service = "s3"
      actions = ["kms:Decrypt"]
    }
    # Without Decrypt small objects are written and multipart uploads fail.
    DestinationKey = {
      key     = local.destination_key_arn
      service = "s3"
      actions = ["kms:Decrypt", "kms:GenerateDataKey"]
    }
  }

  trusted_platform = {
    ecs = [{
      Effect    = "Allow"
      Principal = { Service = "ecs-tasks.amazonaws.com" }
      Action    = ["sts:AssumeRole"]
      Condition = { StringEquals = { "aws:SourceAccount" = local.account } }
    }]
    eks = [{
      Effect    = "Allow"
      Principal = { Service = "pods.eks.amazonaws.com" }
      Action    = ["sts:AssumeRole", "sts:TagSession"]
    }]
    external = []
  }
  trusted_principals = [for arn in var.workers.principal_arns : merge(
    { Effect = "Allow", Principal = { AWS = arn }, Action = ["sts:AssumeRole"] },
    var.workers.external_id == null ? {} : { Condition = { StringEquals = { "sts:ExternalId" = var.workers.external_id } } },
  )]
}

resource "aws_iam_role" "worker" {
  name        = "${var.name}-worker"
  description = "Reads ${var.source_bucket.name} and writes to ${var.destination_bucket.name}"
  tags        = var.tags

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = concat(local.trusted_platform[var.workers.platform], local.trusted_principals)
  })
}

resource "aws_iam_role_policy" "worker" {
  name = "pipeline"
  role = aws_iam_role.worker.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [for sid, grant in local.grants : {
        Sid      = sid
        Effect   = "Allow"
        Action   = grant.actions
        Resource = grant.resources
      } if length(grant.resources) > 0],
      [for sid, grant in local.key_grants : {
        Sid       = sid
        Effect    = "Allow"
        Action    = grant.actions
        Resource  = [grant.key]
        Condition = { StringEquals = { "kms:ViaService" = "${grant.service}.${local.region}.amazonaws.com" } }
      } if grant.key != null],
    )
  })
}
