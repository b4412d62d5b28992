resource "aws_cloudwatch_metric_alarm" "dead_letters" {
  count = var.monitoring.alarms ? 1 : 0

  alarm_name        = "${var.name}-dead-letters"
  alarm_description = "Some objects were not written. The workers' logs give each cause. Fix it, then redrive ${aws_sqs_queue.dead_letter.name}."
  alarm_actions     = var.monitoring.alarm_actions
  ok_actions        = var.monitoring.alarm_actions
  tags              = var.tags

  namespace           = "AWS/SQS"
  metric_name         = "ApproximateNumberOfMessagesVisible"
  dimensions          = { QueueName = aws_sqs_queue.dead_letter.name }
  statistic           = "Maximum"
  period              = 300
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  # A queue that is empty and unused reports nothing.
  treat_missing_data = "notBreaching"
}

resource "aws_cloudwatch_metric_alarm" "queue_age" {
  count = var.monitoring.alarms ? 1 : 0

  alarm_name        = "${var.name}-queue-age"
  alarm_description = "Workers are down or behind. SQS drops an event after ${var.message_retention_days} days. `scrubline doctor` finds broken access."
  alarm_actions     = var.monitoring.alarm_actions
  ok_actions        = var.monitoring.alarm_actions
  tags              = var.tags

  namespace           = "AWS/SQS"
  metric_name         = "ApproximateAgeOfOldestMessage"
  dimensions          = { QueueName = aws_sqs_queue.inbound.name }
  statistic           = "Maximum"
  period              = 300
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = var.monitoring.max_age_minutes * 60
  treat_missing_data  = "notBreaching"
}

locals {
  charts = [
    {
      title  = "Events a minute"
      queue  = aws_sqs_queue.inbound.name
      stat   = "Sum"
      series = { Arrived = "NumberOfMessagesSent", Delivered = "NumberOfMessagesReceived", Done = "NumberOfMessagesDeleted" }
    },
    {
      title  = "Backlog"
      queue  = aws_sqs_queue.inbound.name
      stat   = "Maximum"
      series = { Waiting = "ApproximateNumberOfMessagesVisible", "In progress or held for a retry" = "ApproximateNumberOfMessagesNotVisible" }
    },
    {
      title  = "Age of the oldest event"
      queue  = aws_sqs_queue.inbound.name
      stat   = "Maximum"
      series = { Seconds = "ApproximateAgeOfOldestMessage" }
    },
    {
      title  = "Dead letters"
      queue  = aws_sqs_queue.dead_letter.name
      stat   = "Maximum"
      series = { Messages = "ApproximateNumberOfMessagesVisible" }
    },
  ]
}

resource "aws_cloudwatch_dashboard" "this" {
  count = var.monitoring.dashboard ? 1 : 0

  dashboard_name = var.name
  dashboard_body = jsonencode({
    widgets = [for chart in local.charts : {
      type   = "metric"
      width  = 12
      height = 6
      properties = {
        title   = chart.title
        region  = local.region
        stat    = chart.stat
        period  = 60
        yAxis   = { left = { min = 0 } }
        metrics = [for label, metric in chart.series : ["AWS/SQS", metric, "QueueName", chart.queue, { label = label }]]
      }
    }]
  })
}
