version: 1
description: Support tickets for a search index or a language model. The text stays readable.

custom_entities:
  - name: loyalty_card
    patterns: ['\bLC-\d{8}\b']

# Our own addresses say nothing about a customer.
allow: [support@example.com]

rules:
  - name: one customer, one token
    fields: [requester.email]
    as: email_address
    required: true
    action: hash
    length: 20
  - name: attachments cannot be scanned
    fields: [attachments]
    action: drop
  - entities: [credit_card_number]
    action: mask
    keep_last: 4

otherwise: redact

tests:
  - name: a ticket with a thread
    input:
      id: 4821
      requester: {name: Ann Keller, email: Ann@Example.com}
      attachments: [{file: receipt.pdf}]
      thread:
        - text: I wrote to support@example.com about card 4242 4242 4242 4242 and LC-20481177.
        - text: Please call 415-555-0132.
    output:
      id: 4821
      requester: {name: <PERSON_NAME>, email: afc68e8d655a590808d5}
      thread:
        - text: I wrote to support@example.com about card **** **** **** 4242 and <LOYALTY_CARD>.
        - text: Please call <PHONE_NUMBER>.
  - name: a renamed field is noticed
    input: {id: 4822, from: ann@example.com}
    fails: requester.email
