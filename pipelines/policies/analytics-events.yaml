version: 1
description: Product events for a warehouse. Only the fields that are listed here get through.

rules:
  - name: no consent, no record
    when: {consent: {not: ["true"]}}
    action: drop_record
  - fields: [ts, event, plan, country]
    action: keep
  - name: users still join across tables
    fields: [user_id]
    action: hash
    length: 16
  - fields: [ip]
    action: truncate_ip
  - name: query strings hold tokens and addresses
    fields: [page]
    action: expr
    expr: this | split("?") | first
  - fields: [age]
    action: bucket
    edges: [18, 25, 35, 50, 65]

otherwise: drop

tests:
  - name: an unlisted field is dropped
    input: {ts: 1767225600, event: view, consent: true, user_id: 1042, ip: 203.0.113.42, page: "/cart?email=ann@example.com", age: 34, device_name: Ann's phone}
    output: {ts: 1767225600, event: view, user_id: 8d4dbfeef4b4b6da, ip: 203.0.113.0, page: /cart, age: 25-34}
  - name: consent is refused
    input: {event: view, consent: false}
    output: null
  - name: consent is missing
    input: {event: view}
    output: null
