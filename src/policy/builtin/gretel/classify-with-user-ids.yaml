version: 1
description: Finds five kinds of identifier, addresses, places, and ids such as user_12345.
rules:
  - entities: [person_name, email_address, phone_number, credit_card_number, us_social_security_number, location, street_address,
      custom/user_id]
    action: redact
otherwise: keep
custom_entities:
  - name: custom/user_id
    patterns: ['user_\d{5}']
