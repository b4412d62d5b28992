version: 1
description: Masks card numbers and removes what PCI DSS forbids storing. It does not by itself make anyone compliant.
rules:
  - fields: [track1, track2, "track*data", magstripe, "pin*block"]
    action: drop
  - entities: [card_security_code, pin]
    action: drop
  - entities: [credit_card_number]
    action: mask
    keep_last: 4
  - fields: [expiry, "expir*date", "exp*month", "exp*year", exp, exp_date, "card*exp*", "cc*exp*", valid_thru, service_code]
    action: redact
otherwise: redact
tests:
  - input: {card: 4242 4242 4242 4242, cvv: "123", cardholder: Ann Keller, expiry: 09/29, amount: 12.5}
    output: {card: "**** **** **** 4242", cardholder: <PERSON_NAME>, expiry: <REDACTED>, amount: 12.5}
