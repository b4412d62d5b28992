locals {
  is_external = var.workers.platform == "external"

  client = { for setting, value in {
    region      = local.region
    role_arn    = local.is_external ? aws_iam_role.worker.arn : null
    external_id = local.is_external ? var.workers.external_id : null
  } : setting => value if value != null }

  pipeline = {
    version = 1
    sources = [{
      name = "source"
      type = "s3"
      config = merge(local.client, var.source_settings, {
        bucket      = local.source_name
        path_prefix = var.source_bucket.prefix
        trigger     = merge(local.client, { type = "sqs", endpoint = aws_sqs_queue.inbound.url })
      })
    }]
    sinks = [{
      name = "destination"
      type = "s3"
      config = merge(
        local.client,
        var.sink_settings,
        { bucket = local.destination_name, path_prefix = var.destination_bucket.prefix },
        local.destination_key_arn == null ? {} : { kms_key_id = local.destination_key_arn },
      )
    }]
    connectors = [{
      name   = var.name
      source = "source"
      sink   = "destination"
      model  = var.model
    }]
  }
}
