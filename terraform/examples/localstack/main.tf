# The whole module on LocalStack. Nothing here reaches AWS.

variable "endpoint" {
  description = "LocalStack's URL."
  type        = string
  default     = "http://127.0.0.1:4566"
}

variable "notification_via" {
  description = "`direct` or `eventbridge`."
  type        = string
  default     = "direct"
}

provider "aws" {
  region                      = "us-east-1"
  access_key                  = "test"
  secret_key                  = "test"
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true

  endpoints {
    cloudwatch     = var.endpoint
    events         = var.endpoint
    iam            = var.endpoint
    kms            = var.endpoint
    s3             = var.endpoint
    s3control      = var.endpoint
    secretsmanager = var.endpoint
    sqs            = var.endpoint
    sts            = var.endpoint
  }
}

ephemeral "aws_secretsmanager_random_password" "key" {
  password_length     = 64
  exclude_punctuation = true
}

module "scrubline" {
  source = "../.."

  source_bucket      = { name = "scrubline-raw", prefix = "incoming/" }
  destination_bucket = { name = "scrubline-clean", prefix = "scrubbed/" }
  notification       = { via = var.notification_via }
  source_settings    = { endpoint = var.endpoint }
  sink_settings      = { endpoint = var.endpoint }

  key         = ephemeral.aws_secretsmanager_random_password.key.random_password
  key_version = 1
}

output "pipeline" {
  description = "The pipeline file."
  value       = module.scrubline.pipeline
}

output "queue_url" {
  description = "The queue that the source bucket notifies."
  value       = module.scrubline.queue.url
}

output "key_secret_arn" {
  description = "The secret that holds the key."
  value       = module.scrubline.key_secret.arn
}
