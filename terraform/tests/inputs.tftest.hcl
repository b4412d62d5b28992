mock_provider "aws" {}

variables {
  source_bucket      = { name = "raw", prefix = "in/" }
  destination_bucket = { name = "clean", prefix = "out/" }
}

run "output_must_not_come_back_as_input" {
  command = plan

  variables {
    destination_bucket = { name = "raw", create = false, prefix = "in/clean/" }
  }

  expect_failures = [var.destination_bucket]
}

run "a_prefix_cannot_widen_the_role" {
  command = plan

  variables {
    source_bucket = { name = "raw", prefix = "*/in" }
  }

  expect_failures = [var.source_bucket]
}

run "a_key_alias_is_refused" {
  command = plan

  variables {
    kms_key = { create = false, arn = "arn:aws:kms:eu-west-1:111122223333:alias/aws/sqs" }
  }

  expect_failures = [var.kms_key]
}

run "one_delivery_is_too_few" {
  command = plan

  variables {
    max_receive_count = 1
  }

  expect_failures = [var.max_receive_count]
}

run "not_everyone_may_take_the_role" {
  command = plan

  variables {
    workers = { platform = "external", principal_arns = ["*"] }
  }

  expect_failures = [var.workers]
}

run "settings_cannot_lead_outside_the_role" {
  command = plan

  variables {
    sink_settings = { bucket = "other" }
  }

  expect_failures = [var.sink_settings]
}

run "a_version_needs_a_key" {
  command = plan

  variables {
    key_version = 1
  }

  expect_failures = [var.key]
}

run "a_short_key_is_refused" {
  command = plan

  variables {
    key = "short"
  }

  expect_failures = [var.key]
}
