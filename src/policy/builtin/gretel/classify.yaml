version: 1
description: Finds five kinds of identifier, street addresses and places.
rules:
  - entities: [person_name, email_address, phone_number, credit_card_number, us_social_security_number, location, street_address]
    action: redact
otherwise: keep
