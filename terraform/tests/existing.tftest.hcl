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

  mock_resource "aws_cloudwatch_event_rule" {
    defaults = { arn = "arn:aws:events:eu-west-1:111122223333:rule/source" }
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

run "an_existing_bucket_is_left_alone" {
  variables {
    source_bucket      = { name = "raw", create = false, prefix = "new files/", kms_key_arn = "arn:aws:kms:eu-west-1:111122223333:key/theirs" }
    destination_bucket = { name = "clean", create = false }
  }

  assert {
    condition     = length(aws_s3_bucket_notification.source) + length(module.source_bucket) + length(module.destination_bucket) == 0 && strcontains(output.bucket_owner_steps, "EventBridge")
    error_message = "The bucket's notifications must stay as they are, and its owner be told what to do."
  }

  assert {
    condition = jsondecode(aws_cloudwatch_event_rule.source[0].event_pattern) == {
      source      = ["aws.s3"]
      detail-type = ["Object Created"]
      detail      = { bucket = { name = ["raw"] }, object = { key = [{ prefix = "new files/" }] } }
    }
    error_message = "The rule takes creations under the prefix."
  }

  assert {
    condition = alltrue([for policy in [aws_sqs_queue_policy.inbound.policy, aws_sqs_queue_policy.dead_letter.policy] :
      jsondecode(policy).Statement[1].Principal.Service == "events.amazonaws.com" &&
      jsondecode(policy).Statement[1].Condition == { ArnEquals = { "aws:SourceArn" = "arn:aws:events:eu-west-1:111122223333:rule/source" } }
    ])
    error_message = "Only our own rule may send."
  }

  assert {
    condition     = jsondecode(aws_kms_key.this[0].policy).Statement[1].Principal.Service == "events.amazonaws.com"
    error_message = "EventBridge must be able to encrypt for the queue."
  }

  assert {
    condition = { for statement in jsondecode(aws_iam_role_policy.worker.policy).Statement : statement.Sid => statement.Resource if endswith(statement.Sid, "Key") } == {
      QueueKey  = ["arn:aws:kms:eu-west-1:111122223333:key/new"]
      SourceKey = ["arn:aws:kms:eu-west-1:111122223333:key/theirs"]
    }
    error_message = "An existing bucket keeps its own key, or none."
  }
}

run "direct_delivery_from_an_existing_bucket_is_left_to_its_owner" {
  variables {
    source_bucket = { name = "raw", create = false }
    notification  = { via = "direct" }
  }

  assert {
    condition     = length(aws_s3_bucket_notification.source) == 0 && strcontains(output.bucket_owner_steps, aws_sqs_queue.inbound.arn)
    error_message = "Only `manage_bucket` may replace an existing bucket's notifications."
  }
}
