version: 1
description: Finds all personal data, and the other things that Gretel has a label for.
rules:
  - entities: ["*", postal_code, gps_coordinates, google_olc, location, date, time, age, gender, ethnicity, organization_name,
      domain_name, uuid, md5, sha256, sha512]
    action: redact
otherwise: keep
