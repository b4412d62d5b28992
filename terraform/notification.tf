locals {
  is_direct            = coalesce(var.notification.via, var.source_bucket.create ? "direct" : "eventbridge") == "direct"
  manages_notification = coalesce(var.notification.manage_bucket, var.source_bucket.create)
  event_sender         = local.is_direct ? "s3.amazonaws.com" : "events.amazonaws.com"

  # What a lifecycle rule removes counts as deleted too. EventBridge has one type for both.
  direct_events      = concat(["s3:ObjectCreated:*"], local.propagates_deletes ? ["s3:ObjectRemoved:*", "s3:LifecycleExpiration:*"] : [])
  eventbridge_events = concat(["Object Created"], local.propagates_deletes ? ["Object Deleted"] : [])

  # A bucket's own filter is matched against the form-encoded key.
  encoded_prefix = replace(urlencode(var.source_bucket.prefix), "%2F", "/")
}

# This resource replaces every notification that the bucket has.
resource "aws_s3_bucket_notification" "source" {
  count = local.manages_notification ? 1 : 0

  bucket      = local.source_name
  eventbridge = !local.is_direct

  dynamic "queue" {
    for_each = local.is_direct ? [var.name] : []

    content {
      id            = queue.value
      queue_arn     = aws_sqs_queue.inbound.arn
      events        = local.direct_events
      filter_prefix = local.encoded_prefix
    }
  }

  # S3 sends a test event, and refuses the configuration if the queue does.
  depends_on = [aws_sqs_queue_policy.inbound]
}

resource "aws_cloudwatch_event_rule" "source" {
  count = local.is_direct ? 0 : 1

  name        = "${var.name}-source"
  description = "Objects in s3://${var.source_bucket.name}/${var.source_bucket.prefix}"
  tags        = var.tags

  event_pattern = jsonencode({
    source      = ["aws.s3"]
    detail-type = local.eventbridge_events
    detail = merge(
      { bucket = { name = [var.source_bucket.name] } },
      var.source_bucket.prefix == "" ? {} : { object = { key = [{ prefix = var.source_bucket.prefix }] } },
    )
  })
}

resource "aws_cloudwatch_event_target" "queue" {
  count = local.is_direct ? 0 : 1

  rule      = aws_cloudwatch_event_rule.source[0].name
  target_id = "queue"
  arn       = aws_sqs_queue.inbound.arn

  dead_letter_config {
    arn = aws_sqs_queue.dead_letter.arn
  }

  depends_on = [aws_sqs_queue_policy.inbound, aws_sqs_queue_policy.dead_letter]
}
