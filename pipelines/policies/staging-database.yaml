version: 1
description: A copy of production for developers. Values look real, pass validation and still join.

rules:
  - fields: [password_hash, "*_token"]
    action: replace
    with: disabled
  - name: staff accounts must still work
    fields: [email]
    when: {email: {matches: '@staff\.example\.com$'}}
    action: keep
  - name: support can reveal these
    fields: [contract_number]
    action: fpe
  - fields: [salary]
    action: shift_number
    min: -5000
    max: 5000
    by: [id]
  - entities: ["*"]
    action: fake
    locale: en_GB

tests:
  - name: a customer
    input: {id: 7, full_name: Ann Keller, email: ann@example.com, iban: GB82 WEST 1234 5698 7654 32, contract_number: 2024-118204, salary: 52000, reset_token: f3a9c1}
    output: {id: 7, full_name: Edward Potter, email: oliver.clarke.y513etwkpx@example.com, iban: GB39 UAWP 8096 2073 5084 24, contract_number: 1366-190263, salary: 52979, reset_token: disabled}
  - name: a member of staff
    input: {email: qa@staff.example.com}
    output: {email: qa@staff.example.com}
