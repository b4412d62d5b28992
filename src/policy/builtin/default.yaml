version: 1
description: Replaces all personal data with believable fakes that keep joins working.
rules:
  - entities: ["*"]
    action: fake
