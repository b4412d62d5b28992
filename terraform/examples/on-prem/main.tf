# Buckets, queues and a role to assume, for workers on your own machines. Scrubline's key never
# reaches AWS.

variable "region" {
  description = "The region of everything here."
  type        = string
}

variable "bucket_prefix" {
  description = "The buckets are PREFIX-raw and PREFIX-clean. No other account may have these names."
  type        = string
}

variable "worker_principal_arn" {
  description = "The IAM user or role whose credentials the workers start with."
  type        = string
}

provider "aws" {
  region = var.region
}

module "scrubline" {
  source = "../.."

  source_bucket      = { name = "${var.bucket_prefix}-raw", prefix = "incoming/" }
  destination_bucket = { name = "${var.bucket_prefix}-clean", prefix = "scrubbed/" }
  workers            = { platform = "external", principal_arns = [var.worker_principal_arn] }
  allow_enqueue      = true

  kms_key           = { create = false }
  create_key_secret = false
  monitoring        = { dashboard = false }
}

output "pipeline" {
  description = "The pipeline file. It assumes the role."
  value       = module.scrubline.pipeline
}

output "queue_url" {
  description = "The queue, for a KEDA scaler."
  value       = module.scrubline.queue.url
}

output "role_arn" {
  description = "The role that the workers assume."
  value       = module.scrubline.role.arn
}
