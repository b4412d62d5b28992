version: 1
description: >
  Visits for a study that follows patients over time. Shifted dates and keyed ids go beyond what
  HIPAA's Safe Harbor method allows, so this needs an expert's determination.

extends: transform/hipaa

rules:
  - name: visits of one patient still join
    fields: [patient_id]
    required: true
    action: hash
    length: 16
    # Another study, with another seed, cannot be joined to this one.
    seed: cardiology-study
  - name: intervals survive
    fields: [admitted, discharged]
    action: shift_date
    min: -180
    max: 180
    by: [patient_id]
    seed: cardiology-study
    date_order: mdy

tests:
  - name: a stay of five days stays five days long
    input: {patient_id: 17, name: Ann Keller, dob: 1962-07-04, zip: "02155", admitted: 03/04/2021, discharged: 03/09/2021, pulse: 72}
    output: {patient_id: 676e641fc138a3f0, name: <PERSON_NAME>, dob: 1962-01-01, zip: "021", admitted: 06/21/2021, discharged: 06/26/2021, pulse: 72}
