# A policy in Gretel's Transform v1 language, for samples/customers.csv. It runs as it is:
#
#   scrubline transform pipelines/samples/customers.csv --model pipelines/policies/gretel-v1.yml
#   scrubline convert pipelines/policies/gretel-v1.yml
schema_version: "1.0"
name: subscribers
models:
  - transforms:
      data_source: _
      policies:
        - name: columns
          rules:
            - name: catalogue
              conditions:
                field_name: [sku, plan]
              transforms:
                - type: passthrough
            - name: no payment data
              conditions:
                field_name_regex: ["(?i)card_"]
                field_label: [credit_card_number]
              transforms:
                - type: drop
            - name: join key
              conditions:
                field_name: [ssn]
              transforms:
                - type: hash
                  attrs: {length: 16}
            - name: one shift for each subscriber
              conditions:
                field_label: [birth_date]
              transforms:
                - type: dateshift
                  attrs: {min: -90, max: 90, field_name: email}
            - name: price bands
              conditions:
                field_name: [price]
              transforms:
                - type: numberbucket
                  attrs: {min: 0, max: 500, nearest: 10}
        - name: anywhere
          rules:
            - name: contact details
              conditions:
                value_label: [person_name, email_address, phone_number, location]
              transforms:
                - type: fake
                - type: redact_with_char
            - name: vouchers
              conditions:
                value_label: [shop/*]
              transforms:
                - type: redact_with_char
                  attrs: {char: "#"}
label_predictors:
  namespace: shop
  regex:
    voucher:
      patterns:
        - regex: 'GIFT-\d{6}'
          score: high
