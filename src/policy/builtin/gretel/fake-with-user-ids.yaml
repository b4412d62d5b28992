version: 1
description: Fakes five kinds of identifier, hashes ids such as user_12345, and keeps all else.
rules:
  - entities: [person_name, email_address, phone_number, credit_card_number, us_social_security_number, custom/user_id]
    action: fake
    fallback: [{action: hash}]
otherwise: keep
warn_kept: true
custom_entities:
  - name: custom/user_id
    patterns: ['user_\d{5}']
