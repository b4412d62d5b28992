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

run "external_workers_assume_the_role_in_their_pipeline_file" {
  variables {
    workers           = { platform = "external", principal_arns = ["arn:aws:iam::111122223333:user/site"], external_id = "site-1" }
    kms_key           = { create = false }
    create_key_secret = false
  }

  assert {
    condition = jsondecode(aws_iam_role.worker.assume_role_policy).Statement == [{
      Effect    = "Allow"
      Principal = { AWS = "arn:aws:iam::111122223333:user/site" }
      Action    = ["sts:AssumeRole"]
      Condition = { StringEquals = { "sts:ExternalId" = "site-1" } }
    }]
    error_message = "Only the named principal may take the role."
  }

  assert {
    condition = alltrue([
      for client in [yamldecode(output.pipeline).sources[0].config, yamldecode(output.pipeline).sources[0].config.trigger, yamldecode(output.pipeline).sinks[0].config] :
      client.role_arn == aws_iam_role.worker.arn && client.external_id == "site-1"
    ])
    error_message = "Source, queue and sink must each assume the role."
  }

  assert {
    condition     = !strcontains(aws_iam_role_policy.worker.policy, "kms:") && aws_sqs_queue.inbound.sqs_managed_sse_enabled && output.key_secret == null
    error_message = "With no KMS key the role needs none, and SQS encrypts by itself."
  }
}
