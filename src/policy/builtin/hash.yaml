version: 1
description: Replaces all personal data with keyed hashes.
rules:
  - entities: ["*"]
    action: hash
