variable "name" {
  description = "Names the cluster, service, log group and alarms."
  type        = string
  default     = "scrubline"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,30}[a-z0-9]$", var.name))
    error_message = "Use 2 to 32 lower-case letters, digits and hyphens, starting with a letter."
  }
}

variable "image" {
  description = "The container image, as scripts/push-image prints it."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^\\S+(:[\\w][\\w.-]*|@sha256:[0-9a-f]{64})$", var.image)) && !endswith(var.image, ":latest")
    error_message = "Give a digest or a fixed tag. Tasks that start at different times must run the same version, or their output differs."
  }
}

variable "scrubline" {
  description = "The main module as a whole, such as `module.scrubline`, with its default `ecs` platform and its secret."
  type = object({
    pipeline   = string
    queue      = object({ name = string })
    role       = object({ name = string, arn = string })
    key_secret = object({ arn = string, kms_key_arn = optional(string), version = optional(string) })
  })
  nullable = false

  validation {
    condition     = var.scrubline.key_secret != null
    error_message = "Tasks read the key from the module's secret, so leave `create_key_secret` on."
  }
}

variable "network" {
  description = "Where tasks run. They must reach S3, SQS, ECR, Secrets Manager and CloudWatch Logs: by a public address, a NAT gateway or VPC endpoints. `status_cidrs` may read the metrics and status page on port 9090."
  type = object({
    vpc_id           = string
    subnet_ids       = list(string)
    assign_public_ip = optional(bool, false)
    status_cidrs     = optional(list(string), [])
  })
  nullable = false

  validation {
    condition     = length(var.network.subnet_ids) > 0
    error_message = "Give at least one subnet."
  }

  validation {
    condition     = alltrue([for cidr in var.network.status_cidrs : can(cidrnetmask(cidr)) && !endswith(cidr, "/0")])
    error_message = "Give IPv4 ranges such as 10.0.0.0/16, and not the whole internet: the status page has no login."
  }
}

variable "task" {
  description = "The size of one task. `architecture` is the image's: `X86_64` or `ARM64`. `spot` uses Fargate Spot."
  type = object({
    vcpus        = optional(number, 2)
    memory_gib   = optional(number, 4)
    disk_gib     = optional(number, 20)
    architecture = optional(string, "X86_64")
    spot         = optional(bool, false)
  })
  default  = {}
  nullable = false

  validation {
    condition = try(contains({
      "0.25" = [0.5, 1, 2]
      "0.5"  = range(1, 5)
      "1"    = range(2, 9)
      "2"    = range(4, 17)
      "4"    = range(8, 31)
      "8"    = range(16, 61, 4)
      "16"   = range(32, 121, 8)
    }[tostring(var.task.vcpus)], var.task.memory_gib), false)
    error_message = "Fargate has no such size. Take 0.25, 0.5, 1, 2, 4, 8 or 16 vCPUs; 2 GiB for each vCPU always fits."
  }

  validation {
    condition     = contains(range(20, 201), var.task.disk_gib)
    error_message = "`disk_gib` is a whole number from 20 to 200."
  }

  validation {
    condition     = contains(["X86_64", "ARM64"], var.task.architecture)
    error_message = "`architecture` is `X86_64` or `ARM64`."
  }
}

variable "scaling" {
  description = "Tasks double as the backlog passes `messages_per_task` for each, and go when it has stayed lower for `scale_in_minutes`."
  type = object({
    min_tasks         = optional(number, 0)
    max_tasks         = optional(number, 8)
    messages_per_task = optional(number, 100)
    scale_in_minutes  = optional(number, 10)
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(range(1, 1001), var.scaling.max_tasks) && contains(range(0, 1001), var.scaling.min_tasks) && var.scaling.min_tasks <= var.scaling.max_tasks
    error_message = "`max_tasks` is a whole number from 1 to 1000, and `min_tasks` one from 0 to `max_tasks`."
  }

  validation {
    condition     = var.scaling.messages_per_task >= 1
    error_message = "`messages_per_task` is 1 or more."
  }

  validation {
    condition     = contains(range(5, 61), var.scaling.scale_in_minutes)
    error_message = "`scale_in_minutes` is a whole number from 5 to 60. With less, a task could be stopped as it starts."
  }
}

variable "grace_seconds" {
  description = "How long a task that is told to stop may finish its work. What is left goes back to the queue."
  type        = number
  default     = 110
  nullable    = false

  validation {
    condition     = contains(range(0, 111), var.grace_seconds)
    error_message = "Give a whole number from 0 to 110. Fargate waits 120 seconds at most, and clean-up needs the rest."
  }
}

variable "log_retention_days" {
  description = "How long logs are kept: one of the periods that CloudWatch Logs offers."
  type        = number
  default     = 30
  nullable    = false

  validation {
    condition     = contains([1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653], var.log_retention_days)
    error_message = "CloudWatch Logs has no such period. Take one such as 7, 30, 90 or 365."
  }
}

variable "tags" {
  description = "Tags for every resource that takes them."
  type        = map(string)
  default     = {}
  nullable    = false
}
