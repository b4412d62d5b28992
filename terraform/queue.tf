locals {
  seconds_a_day = 86400

  queue_arns = {
    inbound     = aws_sqs_queue.inbound.arn
    dead_letter = aws_sqs_queue.dead_letter.arn
  }
  tls_only = { for queue, arn in local.queue_arns : queue => {
    Sid       = "TlsOnly"
    Effect    = "Deny"
    Principal = "*"
    Action    = "sqs:*"
    Resource  = arn
    Condition = { Bool = { "aws:SecureTransport" = "false" } }
  } }
  accept_events = { for queue, arn in local.queue_arns : queue => {
    Sid       = "AcceptEvents"
    Effect    = "Allow"
    Principal = { Service = local.event_sender }
    Action    = "sqs:SendMessage"
    Resource  = arn
    # A bucket's ARN names no account, and a deleted bucket's name is free for anyone to take.
    Condition = merge(
      { ArnEquals = { "aws:SourceArn" = local.is_direct ? local.source_arn : aws_cloudwatch_event_rule.source[0].arn } },
      local.is_direct ? { StringEquals = { "aws:SourceAccount" = local.account } } : {},
    )
  } }
}

resource "aws_sqs_queue" "inbound" {
  name                      = "${var.name}-inbound"
  message_retention_seconds = var.message_retention_days * local.seconds_a_day
  kms_master_key_id         = local.kms_key_arn
  sqs_managed_sse_enabled   = var.kms_key.create || var.kms_key.arn != null ? null : true
  tags                      = var.tags
}

resource "aws_sqs_queue" "dead_letter" {
  name                      = "${var.name}-dead-letter"
  message_retention_seconds = 14 * local.seconds_a_day
  kms_master_key_id         = local.kms_key_arn
  sqs_managed_sse_enabled   = var.kms_key.create || var.kms_key.arn != null ? null : true
  tags                      = var.tags
}

resource "aws_sqs_queue_redrive_policy" "inbound" {
  queue_url = aws_sqs_queue.inbound.url
  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.dead_letter.arn
    maxReceiveCount     = var.max_receive_count
  })
}

resource "aws_sqs_queue_redrive_allow_policy" "dead_letter" {
  queue_url = aws_sqs_queue.dead_letter.url
  redrive_allow_policy = jsonencode({
    redrivePermission = "byQueue"
    sourceQueueArns   = [aws_sqs_queue.inbound.arn]
  })
}

resource "aws_sqs_queue_policy" "inbound" {
  queue_url = aws_sqs_queue.inbound.url
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [local.tls_only.inbound, local.accept_events.inbound]
  })
}

resource "aws_sqs_queue_policy" "dead_letter" {
  queue_url = aws_sqs_queue.dead_letter.url
  policy = jsonencode({
    Version = "2012-10-17"
    # EventBridge puts here what it could not deliver.
    Statement = concat([local.tls_only.dead_letter], local.is_direct ? [] : [local.accept_events.dead_letter])
  })
}
