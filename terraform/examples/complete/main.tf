# From an empty account to a running pipeline: network, buckets, queues, key, alarms and workers.
#
#   terraform apply -var region=REGION -var bucket_prefix=PREFIX -var image=IMAGE

variable "region" {
  description = "The region of everything here."
  type        = string
}

variable "bucket_prefix" {
  description = "The buckets are PREFIX-raw and PREFIX-clean. No other account may have these names."
  type        = string
}

variable "image" {
  description = "The container image, as scripts/push-image prints it."
  type        = string
}

variable "alarm_email" {
  description = "An address to tell of alarms. AWS first asks it to confirm."
  type        = string
  default     = null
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

  source_bucket      = { name = "${var.bucket_prefix}-raw", prefix = "incoming/" }
  destination_bucket = { name = "${var.bucket_prefix}-clean", prefix = "scrubbed/" }
  model              = "transform/default"

  key         = ephemeral.aws_secretsmanager_random_password.key.random_password
  key_version = 1

  monitoring = { alarm_actions = [aws_sns_topic.alarms.arn] }
}

module "workers" {
  source = "../../modules/fargate"

  scrubline = module.scrubline
  image     = var.image
  scaling   = { min_tasks = 0, max_tasks = 8 }

  network = {
    vpc_id = aws_vpc.this.id
    # Through the associations, so that tasks start only once they have a route.
    subnet_ids       = aws_route_table_association.public[*].subnet_id
    assign_public_ip = true
  }
}

resource "aws_sns_topic" "alarms" {
  name = "scrubline-alarms"
}

resource "aws_sns_topic_subscription" "email" {
  count = var.alarm_email == null ? 0 : 1

  topic_arn = aws_sns_topic.alarms.arn
  protocol  = "email"
  endpoint  = var.alarm_email
}

output "pipeline" {
  description = "The pipeline file that the workers run."
  value       = module.scrubline.pipeline
}

output "key_secret_arn" {
  description = "The secret that holds the key."
  value       = module.scrubline.key_secret.arn
}

output "log_group_name" {
  description = "Where the workers log."
  value       = module.workers.log_group_name
}
