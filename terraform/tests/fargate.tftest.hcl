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

  mock_resource "aws_appautoscaling_policy" {
    defaults = { arn = "arn:aws:autoscaling:eu-west-1:111122223333:scalingPolicy:mock" }
  }

  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::111122223333:role/mock" }
  }
}

variables {
  image   = "111122223333.dkr.ecr.eu-west-1.example.com/team/scrubline:0.1.0"
  network = { vpc_id = "vpc-1", subnet_ids = ["subnet-1"] }
  scrubline = {
    pipeline   = "version: 1"
    queue      = { name = "inbound" }
    role       = { name = "worker", arn = "arn:aws:iam::111122223333:role/worker" }
    key_secret = { arn = "secret", kms_key_arn = "key", version = "v1" }
  }
}

run "tasks_follow_the_backlog_from_zero_and_back" {
  module {
    source = "./modules/fargate"
  }

  assert {
    condition     = aws_appautoscaling_target.this.min_capacity == 0 && aws_appautoscaling_target.this.max_capacity == 8
    error_message = "The service scales from 0 to 8 tasks."
  }

  assert {
    condition = {
      for step in aws_appautoscaling_policy.this["busy"].step_scaling_policy_configuration[0].step_adjustment :
      step.scaling_adjustment => "${step.metric_interval_lower_bound}..${coalesce(step.metric_interval_upper_bound, "any")}"
    } == { 1 = "0..100", 2 = "100..200", 4 = "200..400", 8 = "400..any" }
    error_message = "One message starts a task, and the steps leave no gap."
  }

  assert {
    condition     = one(aws_appautoscaling_policy.this["idle"].step_scaling_policy_configuration[0].step_adjustment).scaling_adjustment == 0
    error_message = "An empty queue stops the last task."
  }

  assert {
    condition = { for name, alarm in aws_cloudwatch_metric_alarm.backlog : name => "${alarm.comparison_operator} ${alarm.threshold} ${alarm.treat_missing_data}" } == {
      busy = "GreaterThanOrEqualToThreshold 1 notBreaching"
      idle = "LessThanThreshold 1 breaching"
    }
    error_message = "Exactly one of the alarms must be on, even when the queue reports nothing."
  }

  assert {
    condition = toset(flatten([for query in aws_cloudwatch_metric_alarm.backlog["idle"].metric_query : [for metric in query.metric : "${metric.stat} ${metric.metric_name} ${metric.period}"]])) == toset([
      "Maximum ApproximateNumberOfMessagesVisible 600",
      "Maximum ApproximateNumberOfMessagesNotVisible 600",
    ])
    error_message = "Work in progress must keep its task alive."
  }

  assert {
    condition = alltrue([for container in jsondecode(aws_ecs_task_definition.this.container_definitions) :
      container.stopTimeout <= 120 &&
      container.stopTimeout > 4 + one([for entry in container.environment : tonumber(entry.value) if entry.name == "SCRUBLINE_GRACE_SECS"])
    ])
    error_message = "ECS must wait for the grace and the clean-up, within Fargate's limit."
  }

  assert {
    condition = alltrue([for container in jsondecode(aws_ecs_task_definition.this.container_definitions) :
      container.readonlyRootFilesystem && container.secrets == [{ name = "SCRUBLINE_KEY", valueFrom = "secret:::v1" }] &&
      container.command == ["run", "s3://${aws_s3_object.pipeline.bucket}/${sha256("version: 1")}.yaml"]
    ]) && length(aws_vpc_security_group_ingress_rule.status) == 0
    error_message = "A task runs this pipeline with this key, and does not listen."
  }

  assert {
    condition = { for statement in jsondecode(aws_iam_role_policy.execution.policy).Statement : statement.Sid => statement.Resource if statement.Sid != "Logs" } == {
      Secret    = ["secret"]
      SecretKey = ["key"]
      Image     = ["arn:aws:ecr:eu-west-1:111122223333:repository/team/scrubline"]
      Login     = ["*"]
    }
    error_message = "ECS may read one secret and one repository."
  }
}

run "steps_stay_within_a_floor_and_a_ceiling" {
  module {
    source = "./modules/fargate"
  }

  variables {
    image   = "example.com/scrubline:0.1.0"
    scaling = { min_tasks = 3, max_tasks = 10, messages_per_task = 5 }
    task    = { vcpus = 0.25, memory_gib = 0.5 }
  }

  assert {
    condition = {
      for step in aws_appautoscaling_policy.this["busy"].step_scaling_policy_configuration[0].step_adjustment :
      step.scaling_adjustment => "${step.metric_interval_lower_bound}..${coalesce(step.metric_interval_upper_bound, "any")}"
    } == { 3 = "0..15", 4 = "15..20", 8 = "20..40", 10 = "40..any" }
    error_message = "The steps run from the floor to the ceiling."
  }

  assert {
    condition     = one(aws_appautoscaling_policy.this["idle"].step_scaling_policy_configuration[0].step_adjustment).scaling_adjustment == 3
    error_message = "An empty queue keeps the floor."
  }

  assert {
    condition     = !strcontains(aws_iam_role_policy.execution.policy, "ecr:")
    error_message = "An image from elsewhere needs nothing of ECR."
  }
}

run "a_moving_tag_is_refused" {
  command = plan

  module {
    source = "./modules/fargate"
  }

  variables {
    image = "example.com/scrubline:latest"
  }

  expect_failures = [var.image]
}

run "a_grace_that_fargate_would_cut_short_is_refused" {
  command = plan

  module {
    source = "./modules/fargate"
  }

  variables {
    grace_seconds = 120
  }

  expect_failures = [var.grace_seconds]
}

run "a_size_that_fargate_lacks_is_refused" {
  command = plan

  module {
    source = "./modules/fargate"
  }

  variables {
    task = { vcpus = 4, memory_gib = 4 }
  }

  expect_failures = [var.task]
}
