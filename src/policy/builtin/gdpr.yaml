version: 1
description: Pseudonymises identifiers and removes special categories of data. It does not by itself make anyone compliant.
rules:
  # Article 9's special categories, where a column or a label names them.
  - entities: [ethnicity, religious_belief, political_view, sexuality, blood_type, biometric_identifier]
    action: redact
  - entities: [password, pin, card_security_code, generic_key, private_key]
    action: redact
  - entities: [ip_address]
    action: truncate_ip
  - entities: [birth_date]
    action: truncate_date
    to: year
  - entities: ["*"]
    action: fake
tests:
  - input: {religion: Sikh, ip: 203.0.113.77, birth_date: 14.03.1985, plan: pro}
    output: {religion: <RELIGIOUS_BELIEF>, ip: 203.0.113.0, birth_date: 01.01.1985, plan: pro}
