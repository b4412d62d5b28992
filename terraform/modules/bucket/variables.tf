variable "name" {
  description = "The bucket's name."
  type        = string
}

variable "kms_key_arn" {
  description = "The key that encrypts its objects. Without one, S3 uses its own."
  type        = string
  default     = null
}

variable "tags" {
  description = "The bucket's tags."
  type        = map(string)
  default     = {}
}
