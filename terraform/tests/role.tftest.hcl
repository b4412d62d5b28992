mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "111122223333" }
  }

  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }

  mock_data "aws_region" {
    defaults = { region = "eu-west-1" }
  }

  mock_resource "aws_kms_key" {
    defaults = { arn = "arn:aws:kms:eu-west-1:111122223333:key/new" }
  }

  mock_resource "aws_sqs_queue" {
    defaults = {
      arn = "arn:aws:sqs:eu-west-1:111122223333:inbound"
      url = "https://sqs.eu-west-1.amazonaws.com/111122223333/inbound"
    }
  }
}

variables {
  # `terraform test` cannot apply while an ephemeral variable is unset.
  key = "not-a-real-key-not-a-real-key-not-a-real-key"

  source_bucket      = { name = "raw", prefix = "in/" }
  destination_bucket = { name = "clean", prefix = "out/" }
}

run "by_default_the_role_has_these_permissions_and_no_more" {
  assert {
    condition = { for statement in jsondecode(aws_iam_role_policy.worker.policy).Statement : statement.Sid => concat(statement.Resource, statement.Action) } == {
      Queue              = ["arn:aws:sqs:eu-west-1:111122223333:inbound", "sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage"]
      SourceBucket       = ["arn:aws:s3:::raw", "s3:GetBucketNotification", "s3:ListBucket"]
      SourceObjects      = ["arn:aws:s3:::raw/in/*", "s3:GetObject"]
      DestinationBucket  = ["arn:aws:s3:::clean", "s3:ListBucket"]
      DestinationObjects = ["arn:aws:s3:::clean/out/*", "s3:AbortMultipartUpload", "s3:GetObject", "s3:PutObject"]
      QueueKey           = ["arn:aws:kms:eu-west-1:111122223333:key/new", "kms:Decrypt"]
      SourceKey          = ["arn:aws:kms:eu-west-1:111122223333:key/new", "kms:Decrypt"]
      DestinationKey     = ["arn:aws:kms:eu-west-1:111122223333:key/new", "kms:Decrypt", "kms:GenerateDataKey"]
    }
    error_message = "The role's permissions have changed."
  }

  assert {
    condition = { for statement in jsondecode(aws_iam_role_policy.worker.policy).Statement : statement.Sid => statement.Condition.StringEquals["kms:ViaService"] if can(statement.Condition) } == {
      QueueKey       = "sqs.eu-west-1.amazonaws.com"
      SourceKey      = "s3.eu-west-1.amazonaws.com"
      DestinationKey = "s3.eu-west-1.amazonaws.com"
    }
    error_message = "Keys must be usable only through their service, and nothing else may have a condition."
  }

  assert {
    condition = jsondecode(aws_iam_role.worker.assume_role_policy).Statement == [{
      Effect    = "Allow"
      Principal = { Service = "ecs-tasks.amazonaws.com" }
      Action    = ["sts:AssumeRole"]
      Condition = { StringEquals = { "aws:SourceAccount" = "111122223333" } }
    }]
    error_message = "Only this account's ECS tasks may take the role."
  }
}

run "each_feature_adds_its_own_permission" {
  variables {
    allow_enqueue = true
    sink_settings = { on_delete = "propagate", tags = { scrubbed = "yes" } }
    model         = ["s3://policies/team.yaml", { version = 1, rules = [] }, "transform/redact"]
  }

  assert {
    condition = { for statement in jsondecode(aws_iam_role_policy.worker.policy).Statement : statement.Sid => statement.Action if contains(["Queue", "QueueKey", "SourceObjects", "DestinationObjects"], statement.Sid) } == {
      Queue              = ["sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage", "sqs:SendMessage"]
      QueueKey           = ["kms:Decrypt", "kms:GenerateDataKey"]
      SourceObjects      = ["s3:GetObject"]
      DestinationObjects = ["s3:AbortMultipartUpload", "s3:GetObject", "s3:PutObject", "s3:PutObjectTagging", "s3:DeleteObject"]
    }
    error_message = "Enqueueing, tags and deletes each need their action, on their own resource."
  }

  assert {
    condition     = [for statement in jsondecode(aws_iam_role_policy.worker.policy).Statement : statement.Resource if statement.Sid == "Policies"] == [["arn:aws:s3:::policies/team.yaml"]]
    error_message = "A policy on S3 must be readable, and nothing beside it."
  }

  assert {
    condition     = contains(aws_s3_bucket_notification.source[0].queue[0].events, "s3:ObjectRemoved:*")
    error_message = "Deletes cannot propagate without their events."
  }
}

run "a_batch_sink_reads_versions" {
  variables {
    sink_settings = { mode = "batch" }
  }

  assert {
    condition     = [for statement in jsondecode(aws_iam_role_policy.worker.policy).Statement : statement.Sid if contains(statement.Action, "s3:GetObjectVersion")] == ["SourceObjects"]
    error_message = "A batch reads the version that its event names."
  }
}

run "pods_take_the_role_with_session_tags" {
  variables {
    workers = { platform = "eks" }
  }

  assert {
    condition = jsondecode(aws_iam_role.worker.assume_role_policy).Statement == [{
      Effect    = "Allow"
      Principal = { Service = "pods.eks.amazonaws.com" }
      Action    = ["sts:AssumeRole", "sts:TagSession"]
    }]
    error_message = "Pod Identity needs both actions."
  }
}
