version: 1
description: Removes the identifiers that HIPAA's Safe Harbor method lists. It does not by itself make anyone compliant.
rules:
  # A year of birth must not show an age over 89. Output may not depend on the clock, so the floor
  # is fixed: it holds until the end of 2030.
  - entities: [birth_date]
    action: truncate_date
    to: year
    earliest_year: 1940
  - fields: [birth_year, year_of_birth, yob, dob_year, "**.dob.year", "**.date_of_birth.year", "**.birth_date.year"]
    action: truncate_date
    earliest_year: 1940
  - entities: [date]
    action: truncate_date
    to: year
  - entities: [age]
    action: bucket
    max: 90
  - entities: [postal_code]
    action: truncate_zip
  # Elsewhere these are a table's plain row ids. Here they point to a patient.
  - fields: [patient, "patient*id", "member*id", "subscriber*id", "encounter*id", "visit*id", "admission*id"]
    action: redact
  - entities: ["*", city, gps_coordinates, uuid]
    action: redact
tests:
  - input: {name: Ann Keller, dob: 1931-07-04, admitted: 03/04/2021, age: 93, zip: "02155", city: Medford, state: MA, pulse: 72}
    output: {name: <PERSON_NAME>, dob: 1940-01-01, admitted: 01/01/2021, age: 90+, zip: "021", city: <CITY>, state: MA, pulse: 72}
  - input: {patient_id: 17, age: 45, zip: "03601", note: "A 91-year-old, seen on March 3, 2020."}
    output: {patient_id: <MEDICAL_RECORD_NUMBER>, age: 45, zip: "000", note: "A 90+-year-old, seen on January 1, 2020."}
