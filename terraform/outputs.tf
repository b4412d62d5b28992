output "pipeline" {
  description = "The pipeline file. It holds no credentials."
  value       = yamlencode(local.pipeline)

  # Workers that start from this file find their permissions in place.
  depends_on = [aws_iam_role_policy.worker]
}

output "bucket_owner_steps" {
  description = "What the source bucket's owner must switch on before any event arrives. Null if Terraform has done it."
  value = local.manages_notification ? null : join(" ", local.is_direct ? [
    "Add a notification to the bucket ${var.source_bucket.name}, beside those it has:",
    "events ${join(", ", local.direct_events)}; prefix \"${local.encoded_prefix}\"; queue ${aws_sqs_queue.inbound.arn}.",
    ] : [
    "Switch on Amazon EventBridge for the bucket ${var.source_bucket.name}: in the S3 console under Properties,",
    "or with `eventbridge = true` in the aws_s3_bucket_notification that manages it. Its other notifications keep working.",
  ])
}

output "queue" {
  description = "The queue that the source bucket notifies: `name`, `url` and `arn`."
  value       = { name = aws_sqs_queue.inbound.name, url = aws_sqs_queue.inbound.url, arn = aws_sqs_queue.inbound.arn }
}

output "dead_letter_queue" {
  description = "The queue of events that could not be done: `name`, `url` and `arn`."
  value       = { name = aws_sqs_queue.dead_letter.name, url = aws_sqs_queue.dead_letter.url, arn = aws_sqs_queue.dead_letter.arn }
}

output "role" {
  description = "The workers' role: `name` and `arn`."
  value       = { name = aws_iam_role.worker.name, arn = aws_iam_role.worker.arn }
}

output "key_secret" {
  description = "The secret for Scrubline's key: `arn`, `kms_key_arn` and `version`. Null without `create_key_secret`."
  value = var.create_key_secret ? {
    arn         = aws_secretsmanager_secret.key[0].arn
    kms_key_arn = local.kms_key_arn
    version     = one(aws_secretsmanager_secret_version.key[*].version_id)
  } : null
}

output "kms_key_arn" {
  description = "The module's KMS key, if there is one. Whoever uploads to a new bucket or reads from it needs this key too."
  value       = local.kms_key_arn
}
