# Workers in an existing network, between two existing buckets. Neither bucket is changed, so the
# source's owner has one thing to switch on: see the output `bucket_owner_steps`.

variable "region" {
  description = "The region of the buckets."
  type        = string
}

variable "source_bucket" {
  description = "The bucket to watch, and the KMS key of its objects if they have one."
  type        = object({ name = string, prefix = optional(string), kms_key_arn = optional(string) })
}

variable "destination_bucket" {
  description = "The bucket to write to, and its KMS key if it has one."
  type        = object({ name = string, prefix = optional(string), kms_key_arn = optional(string) })
}

variable "network" {
  description = "Private subnets that reach AWS by a NAT gateway or VPC endpoints."
  type        = object({ vpc_id = string, subnet_ids = list(string) })
}

variable "image" {
  description = "The container image, as scripts/push-image prints it."
  type        = string
}

provider "aws" {
  region = var.region
}

# Every run draws a new value, but only a change of `key_version` stores one.
ephemeral "aws_secretsmanager_random_password" "key" {
  password_length     = 64
  exclude_punctuation = true
}

module "scrubline" {
  source = "../.."

  source_bucket      = merge(var.source_bucket, { create = false })
  destination_bucket = merge(var.destination_bucket, { create = false })
  sink_settings      = { compression = "source", emit_verification_manifest = true }

  key         = ephemeral.aws_secretsmanager_random_password.key.random_password
  key_version = 1
}

module "workers" {
  source = "../../modules/fargate"

  scrubline = module.scrubline
  image     = var.image
  network   = var.network
}

output "bucket_owner_steps" {
  description = "What the source bucket's owner must switch on."
  value       = module.scrubline.bucket_owner_steps
}

output "pipeline" {
  description = "The pipeline file, also for `scrubline backfill` of what the bucket already holds."
  value       = module.scrubline.pipeline
}
