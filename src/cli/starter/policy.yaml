version: 1

# Your rules come first. Whatever personal data they leave gets a fake.
extends: transform/default

rules:
  - entities: [credit_card_number]
    action: mask
    keep_last: 4

# `scrubline test policy.yaml` runs these.
tests:
  - input: {card: 4242 4242 4242 4242, plan: pro}
    output: {card: "**** **** **** 4242", plan: pro}
