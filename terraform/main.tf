data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region

  # Read from a new bucket's module, so that whatever uses the name waits for the bucket.
  source_name      = var.source_bucket.create ? module.source_bucket[0].name : var.source_bucket.name
  destination_name = var.destination_bucket.create ? module.destination_bucket[0].name : var.destination_bucket.name
  source_arn       = "arn:${local.partition}:s3:::${var.source_bucket.name}"
  destination_arn  = "arn:${local.partition}:s3:::${var.destination_bucket.name}"

  is_batch           = try(var.sink_settings.mode, null) == "batch"
  propagates_deletes = try(var.sink_settings.on_delete, null) == "propagate"
  writes_tags        = try(length(var.sink_settings.tags), 0) > 0
}

module "source_bucket" {
  source = "./modules/bucket"
  count  = var.source_bucket.create ? 1 : 0

  name        = var.source_bucket.name
  kms_key_arn = local.source_key_arn
  tags        = var.tags
}

module "destination_bucket" {
  source = "./modules/bucket"
  count  = var.destination_bucket.create ? 1 : 0

  name        = var.destination_bucket.name
  kms_key_arn = local.destination_key_arn
  tags        = var.tags
}
