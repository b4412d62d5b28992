# The backlog sets the number of tasks outright. Tracking a backlog for each task would divide by
# zero with no task, and so could not start the first one.

locals {
  task_counts = distinct([
    for power in range(11) : min(var.scaling.max_tasks, max(var.scaling.min_tasks, pow(2, power)))
  ])

  # Bounds count from the alarm's threshold, which is one message.
  directions = {
    busy = {
      comparison   = "GreaterThanOrEqualToThreshold"
      missing_data = "notBreaching"
      steps = [for index, tasks in local.task_counts : {
        tasks = tasks
        from  = index == 0 ? 0 : local.task_counts[index - 1] * var.scaling.messages_per_task
        below = tasks == var.scaling.max_tasks ? null : tasks * var.scaling.messages_per_task
      }]
    }
    # A queue that is empty and unused reports nothing.
    idle = {
      comparison   = "LessThanThreshold"
      missing_data = "breaching"
      steps        = [{ tasks = var.scaling.min_tasks, from = null, below = 0 }]
    }
  }
}

resource "aws_appautoscaling_target" "this" {
  service_namespace  = "ecs"
  scalable_dimension = "ecs:service:DesiredCount"
  resource_id        = "service/${aws_ecs_cluster.this.name}/${aws_ecs_service.this.name}"
  min_capacity       = var.scaling.min_tasks
  max_capacity       = var.scaling.max_tasks
  tags               = var.tags
}

resource "aws_appautoscaling_policy" "this" {
  for_each = local.directions

  name               = "${var.name}-${each.key}"
  policy_type        = "StepScaling"
  service_namespace  = aws_appautoscaling_target.this.service_namespace
  scalable_dimension = aws_appautoscaling_target.this.scalable_dimension
  resource_id        = aws_appautoscaling_target.this.resource_id

  step_scaling_policy_configuration {
    adjustment_type         = "ExactCapacity"
    metric_aggregation_type = "Maximum"
    cooldown                = 60

    dynamic "step_adjustment" {
      for_each = each.value.steps

      content {
        scaling_adjustment          = step_adjustment.value.tasks
        metric_interval_lower_bound = step_adjustment.value.from
        metric_interval_upper_bound = step_adjustment.value.below
      }
    }
  }
}

# Each minute an alarm takes the peak of its sliding period. So a rise counts at once, and a fall
# only when it has lasted the whole period.
resource "aws_cloudwatch_metric_alarm" "backlog" {
  for_each = local.directions

  alarm_name          = "${var.name}-scaling-${each.key}"
  alarm_description   = "Drives scaling. It is normal for this alarm to be on."
  alarm_actions       = [aws_appautoscaling_policy.this[each.key].arn]
  comparison_operator = each.value.comparison
  threshold           = 1
  evaluation_periods  = 1
  treat_missing_data  = each.value.missing_data
  tags                = var.tags

  # Messages in progress count, or the last task would be stopped in the middle of a long object.
  metric_query {
    id          = "backlog"
    expression  = "waiting + leased"
    return_data = true
  }

  dynamic "metric_query" {
    for_each = { waiting = "ApproximateNumberOfMessagesVisible", leased = "ApproximateNumberOfMessagesNotVisible" }

    content {
      id = metric_query.key

      metric {
        namespace   = "AWS/SQS"
        metric_name = metric_query.value
        dimensions  = { QueueName = var.scrubline.queue.name }
        stat        = "Maximum"
        period      = var.scaling.scale_in_minutes * 60
      }
    }
  }
}
