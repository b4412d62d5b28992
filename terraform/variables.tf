variable "name" {
  description = "Starts the name of every queue, role, rule, secret and alarm."
  type        = string
  default     = "scrubline"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,30}[a-z0-9]$", var.name))
    error_message = "Use 2 to 32 lower-case letters, digits and hyphens, starting with a letter."
  }
}

variable "source_bucket" {
  description = "The bucket to watch. With `create = false` it exists, in this account and region, and `kms_key_arn` is the key of its objects, if they have one."
  type = object({
    name        = string
    create      = optional(bool, true)
    prefix      = optional(string, "")
    kms_key_arn = optional(string)
  })
  nullable = false

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$", var.source_bucket.name))
    error_message = "Give the bucket's name, not its ARN or URL: 3 to 63 lower-case letters, digits, dots and hyphens."
  }

  validation {
    condition     = !can(regex("^/|[*?$]", var.source_bucket.prefix))
    error_message = "The prefix is plain text with no leading slash. IAM would read `*`, `?` and `$` as patterns."
  }

  validation {
    condition     = var.source_bucket.kms_key_arn == null || can(regex("^arn:[^:]+:kms:.+:key/", var.source_bucket.kms_key_arn))
    error_message = "Give the key's own ARN. IAM does not match an alias or a bare id."
  }
}

variable "destination_bucket" {
  description = "The bucket to write to. With `create = false` it exists, in this region. `kms_key_arn` encrypts what is written."
  type = object({
    name        = string
    create      = optional(bool, true)
    prefix      = optional(string, "")
    kms_key_arn = optional(string)
  })
  nullable = false

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$", var.destination_bucket.name))
    error_message = "Give the bucket's name, not its ARN or URL: 3 to 63 lower-case letters, digits, dots and hyphens."
  }

  validation {
    condition     = !can(regex("^/|[*?$]", var.destination_bucket.prefix))
    error_message = "The prefix is plain text with no leading slash. IAM would read `*`, `?` and `$` as patterns."
  }

  validation {
    condition     = var.destination_bucket.kms_key_arn == null || can(regex("^arn:[^:]+:kms:.+:key/", var.destination_bucket.kms_key_arn))
    error_message = "Give the key's own ARN. IAM does not match an alias or a bare id."
  }

  validation {
    condition = var.destination_bucket.name != var.source_bucket.name || !(
      startswith(var.destination_bucket.prefix, var.source_bucket.prefix) ||
      startswith(var.source_bucket.prefix, var.destination_bucket.prefix)
    )
    error_message = "In one bucket neither prefix may start with the other, or output would come back as input or replace it."
  }

  validation {
    condition     = var.destination_bucket.name != var.source_bucket.name || !var.destination_bucket.create
    error_message = "To write to the source bucket, set `create = false` on the destination."
  }
}

variable "notification" {
  description = "How events reach the queue: `via` is `direct` or `eventbridge`. `manage_bucket` lets Terraform replace the source bucket's whole notification configuration. A new bucket defaults to direct and managed, an existing one to EventBridge and unmanaged."
  type = object({
    via           = optional(string)
    manage_bucket = optional(bool)
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(["direct", "eventbridge"], coalesce(var.notification.via, "direct"))
    error_message = "`via` is `direct` or `eventbridge`."
  }
}

variable "kms_key" {
  description = "The key of the queues, the secret and new buckets. It is created by default. With `create = false` it is `arn`, or with no `arn` each service's own encryption."
  type = object({
    create = optional(bool, true)
    arn    = optional(string)
  })
  default  = {}
  nullable = false

  validation {
    condition     = var.kms_key.arn == null || (!var.kms_key.create && can(regex("^arn:[^:]+:kms:.+:key/", var.kms_key.arn)))
    error_message = "`arn` is the ARN of a customer-managed key, not of an alias, and goes with `create = false`."
  }
}

variable "workers" {
  description = "Who takes the role. `platform` is `ecs`, `eks` (Pod Identity) or `external`, whose pipeline file assumes the role itself. `principal_arns` may assume it on any platform, with `external_id` if that is set."
  type = object({
    platform       = optional(string, "ecs")
    principal_arns = optional(list(string), [])
    external_id    = optional(string)
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(["ecs", "eks", "external"], var.workers.platform)
    error_message = "`platform` is `ecs`, `eks` or `external`."
  }

  validation {
    condition     = var.workers.platform != "external" || length(var.workers.principal_arns) > 0
    error_message = "External workers need `principal_arns`: the users or roles whose credentials they start with."
  }

  validation {
    condition     = alltrue([for arn in var.workers.principal_arns : can(regex("^arn:[^:]+:iam::[0-9]{12}:[^*]+$", arn))])
    error_message = "Each principal is the ARN of an IAM user, role or account, with no wildcard."
  }
}

variable "allow_enqueue" {
  description = "Lets the role send to the queue, which only `scrubline backfill --enqueue` does."
  type        = bool
  default     = false
  nullable    = false
}

variable "model" {
  description = "The connector's `model`: a built-in name, an `s3://` URL, a policy as an object, or a list of these."
  type        = any
  default     = "transform/default"
  nullable    = false
}

variable "source_settings" {
  description = "Further settings of the source in the pipeline file, such as `glob_filter`."
  type        = any
  default     = {}
  nullable    = false

  validation {
    condition     = try(length(setintersection(keys(var.source_settings), ["bucket", "path_prefix", "trigger", "secret_access_key"])) == 0, false)
    error_message = "Give an object without `bucket`, `path_prefix` and `trigger`, which the module sets, or `secret_access_key`, which would be in the state."
  }
}

variable "sink_settings" {
  description = "Further settings of the sink in the pipeline file, such as `format`. The role and the notification follow `mode`, `tags` and `on_delete`."
  type        = any
  default     = {}
  nullable    = false

  validation {
    condition     = try(length(setintersection(keys(var.sink_settings), ["bucket", "path_prefix", "prefix", "kms_key_id", "secret_access_key"])) == 0, false)
    error_message = "Give an object without `bucket`, `path_prefix`, `prefix` and `kms_key_id`, which come from `destination_bucket`, or `secret_access_key`, which would be in the state."
  }
}

variable "max_receive_count" {
  description = "Deliveries before a message goes to the dead-letter queue. The wait between them starts at 5 seconds and doubles, so 8 take about 21 minutes."
  type        = number
  default     = 8
  nullable    = false

  validation {
    condition     = contains(range(2, 1001), var.max_receive_count)
    error_message = "Give a whole number from 2 to 1000. With 1, a restart sends a good object to the dead-letter queue."
  }
}

variable "message_retention_days" {
  description = "How long an event waits for a worker before SQS drops it. Dead letters are kept until they are 14 days old."
  type        = number
  default     = 7
  nullable    = false

  validation {
    condition     = contains(range(1, 14), var.message_retention_days)
    error_message = "Give a whole number from 1 to 13. A message keeps its age as a dead letter, and needs time left there."
  }
}

variable "create_key_secret" {
  description = "Creates a secret in Secrets Manager for Scrubline's key. Turn it off to keep the key elsewhere."
  type        = bool
  default     = true
  nullable    = false
}

variable "key" {
  description = "Scrubline's key. It is written to the secret when `key_version` changes, and is in no plan or state."
  type        = string
  default     = null
  ephemeral   = true
  sensitive   = true

  validation {
    condition     = try(length(var.key) >= 32, var.key_version == null)
    error_message = "With `key_version`, give a key of 32 characters or more. `scrubline keygen` makes one."
  }
}

variable "key_version" {
  description = "Set it to 1 to store `key`. A new number stores the key again, and a new key changes every pseudonym. Unset, the secret is left for you to fill."
  type        = number
  default     = null

  validation {
    condition     = var.key_version == null || (var.create_key_secret && coalesce(var.key_version, 1) >= 1)
    error_message = "Versions start at 1, and need `create_key_secret`."
  }
}

variable "monitoring" {
  description = "The two alarms and the dashboard. `alarm_actions` are told of each alarm and of its end, such as SNS topics."
  type = object({
    alarms          = optional(bool, true)
    dashboard       = optional(bool, true)
    alarm_actions   = optional(list(string), [])
    max_age_minutes = optional(number, 60)
  })
  default  = {}
  nullable = false

  validation {
    condition     = var.monitoring.max_age_minutes >= 1 && var.monitoring.max_age_minutes < var.message_retention_days * 1440
    error_message = "`max_age_minutes` is 1 or more, and below the queue's retention, or the alarm could never go off."
  }
}

variable "tags" {
  description = "Tags for every resource that takes them."
  type        = map(string)
  default     = {}
  nullable    = false
}
