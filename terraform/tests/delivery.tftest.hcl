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

  mock_resource "aws_s3_bucket" {
    defaults = { arn = "arn:aws:s3:::mock" }
  }

  mock_resource "aws_sqs_queue" {
    defaults = {
      arn = "arn:aws:sqs:eu-west-1:111122223333:inbound"
      url = "https://sqs.eu-west-1.amazonaws.com/111122223333/inbound"
    }
  }
}

override_resource {
  target = aws_sqs_queue.dead_letter
  values = { arn = "arn:aws:sqs:eu-west-1:111122223333:dead-letter" }
}

variables {
  # `terraform test` cannot apply while an ephemeral variable is unset.
  key = "not-a-real-key-not-a-real-key-not-a-real-key"

  source_bucket      = { name = "raw", prefix = "new files/dt=1/" }
  destination_bucket = { name = "clean" }
}

run "a_new_bucket_notifies_the_queue_directly" {
  assert {
    condition     = aws_s3_bucket_notification.source[0].queue[0].filter_prefix == "new+files/dt%3D1/" && aws_s3_bucket_notification.source[0].queue[0].events == toset(["s3:ObjectCreated:*"])
    error_message = "The filter takes the encoded prefix, and only creations."
  }

  assert {
    condition = [for statement in jsondecode(aws_sqs_queue_policy.inbound.policy).Statement : [statement.Effect, statement.Principal, statement.Condition]] == [
      ["Deny", "*", { Bool = { "aws:SecureTransport" = "false" } }],
      ["Allow", { Service = "s3.amazonaws.com" }, { ArnEquals = { "aws:SourceArn" = "arn:aws:s3:::raw" }, StringEquals = { "aws:SourceAccount" = "111122223333" } }],
    ]
    error_message = "Only our own source bucket may send, and only over TLS."
  }

  assert {
    condition     = jsondecode(aws_kms_key.this[0].policy).Statement[1].Principal.Service == "s3.amazonaws.com" && aws_sqs_queue.inbound.kms_master_key_id == aws_kms_key.this[0].arn
    error_message = "S3 must be able to encrypt for the queue."
  }

  assert {
    condition     = jsondecode(aws_sqs_queue_redrive_policy.inbound.redrive_policy) == { deadLetterTargetArn = "arn:aws:sqs:eu-west-1:111122223333:dead-letter", maxReceiveCount = 8 }
    error_message = "Failed messages must reach the dead-letter queue."
  }

  assert {
    condition     = aws_sqs_queue.dead_letter.message_retention_seconds > aws_sqs_queue.inbound.message_retention_seconds
    error_message = "A dead letter keeps its age, so its queue must keep it longer."
  }

  assert {
    condition     = aws_cloudwatch_metric_alarm.dead_letters[0].dimensions.QueueName == "scrubline-dead-letter" && aws_cloudwatch_metric_alarm.queue_age[0].dimensions.QueueName == "scrubline-inbound" && aws_cloudwatch_metric_alarm.queue_age[0].threshold == 3600
    error_message = "Each alarm must watch its own queue."
  }

  assert {
    condition     = output.bucket_owner_steps == null && length(aws_cloudwatch_event_rule.source) == 0
    error_message = "Nothing more is needed."
  }
}

run "a_bucket_is_private_encrypted_and_tidy" {
  module {
    source = "./modules/bucket"
  }

  variables {
    name        = "raw"
    kms_key_arn = "arn:aws:kms:eu-west-1:111122223333:key/new"
  }

  assert {
    condition     = alltrue([for block in ["block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets"] : aws_s3_bucket_public_access_block.this[block]])
    error_message = "Every kind of public access must be blocked."
  }

  assert {
    condition     = one(aws_s3_bucket_server_side_encryption_configuration.this.rule).apply_server_side_encryption_by_default[0].kms_master_key_id == var.kms_key_arn
    error_message = "Objects must be encrypted with the key."
  }

  assert {
    condition     = [for statement in jsondecode(aws_s3_bucket_policy.this.policy).Statement : [statement.Effect, statement.Resource, statement.Condition.Bool["aws:SecureTransport"]]] == [["Deny", ["arn:aws:s3:::mock", "arn:aws:s3:::mock/*"], "false"]]
    error_message = "The policy must refuse plain HTTP, and grant nothing."
  }

  assert {
    condition     = aws_s3_bucket_lifecycle_configuration.this.rule[0].abort_incomplete_multipart_upload[0].days_after_initiation == 3
    error_message = "Stale uploads must expire."
  }
}
