version: 1
description: Fakes five kinds of identifier and street addresses, hashes places, and keeps all else.
rules:
  - entities: [person_name, email_address, phone_number, credit_card_number, us_social_security_number, location, street_address]
    action: fake
    fallback: [{action: hash}]
otherwise: keep
warn_kept: true
