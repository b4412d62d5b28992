version: 1
description: Changes nothing.
otherwise: keep
tests:
  - input: {email: ann@example.com}
    output: {email: ann@example.com}
