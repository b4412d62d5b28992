version: 1
description: Replaces all personal data with the name of its entity.
rules:
  - entities: ["*"]
    action: redact
tests:
  - input: {email: ann@example.com, note: "call 415-555-0132 about order 4821", version: 10.2.0.4}
    output: {email: <EMAIL_ADDRESS>, note: "call <PHONE_NUMBER> about order 4821", version: 10.2.0.4}
