# Two keys: KMS encrypts what is stored, and Scrubline's own decides the pseudonyms.

locals {
  kms_key_arn = var.kms_key.create ? aws_kms_key.this[0].arn : var.kms_key.arn

  source_key_arn = (
    var.source_bucket.create && var.source_bucket.kms_key_arn == null
    ? local.kms_key_arn : var.source_bucket.kms_key_arn
  )
  destination_key_arn = (
    var.destination_bucket.name == var.source_bucket.name && var.destination_bucket.kms_key_arn == null ? local.source_key_arn :
    var.destination_bucket.create && var.destination_bucket.kms_key_arn == null ? local.kms_key_arn :
    var.destination_bucket.kms_key_arn
  )
}

resource "aws_kms_key" "this" {
  count = var.kms_key.create ? 1 : 0

  description         = "Buckets, queues and secret of ${var.name}"
  enable_key_rotation = true
  tags                = var.tags

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid       = "LetIamDecide"
        Effect    = "Allow"
        Principal = { AWS = "arn:${local.partition}:iam::${local.account}:root" }
        Action    = "kms:*"
        Resource  = "*"
      },
      {
        Sid       = "EncryptEvents"
        Effect    = "Allow"
        Principal = { Service = local.event_sender }
        Action    = ["kms:Decrypt", "kms:GenerateDataKey"]
        Resource  = "*"
        # Not every service passes the account on to KMS. The queue's policy checks the sender too.
        Condition = { StringEqualsIfExists = { "aws:SourceAccount" = local.account } }
      },
    ]
  })
}

resource "aws_kms_alias" "this" {
  count = var.kms_key.create ? 1 : 0

  name          = "alias/${var.name}"
  target_key_id = aws_kms_key.this[0].key_id
}

resource "aws_secretsmanager_secret" "key" {
  count = var.create_key_secret ? 1 : 0

  # A deleted secret holds on to its name for 30 days.
  name_prefix = "${var.name}-key-"
  description = "SCRUBLINE_KEY. Do not rotate it: every pseudonym depends on it."
  kms_key_id  = local.kms_key_arn
  tags        = var.tags
}

resource "aws_secretsmanager_secret_version" "key" {
  count = var.key_version == null ? 0 : 1

  secret_id                = aws_secretsmanager_secret.key[0].id
  secret_string_wo         = var.key
  secret_string_wo_version = var.key_version
}
