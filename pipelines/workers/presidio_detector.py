"""A detector that asks Presidio. It needs `presidio-analyzer` and spaCy's `en_core_web_lg`."""

import json
import sys
from typing import Any

import tldextract
from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine

# Presidio's names and Scrubline's. Only these are looked for.
ENTITIES = {
    "PERSON": "person_name",
    "EMAIL_ADDRESS": "email_address",
    "PHONE_NUMBER": "phone_number",
    "CREDIT_CARD": "credit_card_number",
    "IBAN_CODE": "iban_code",
    "IP_ADDRESS": "ip_address",
    "MAC_ADDRESS": "mac_address",
    "CRYPTO": "crypto_wallet",
    "URL": "url",
    "LOCATION": "location",
    "MEDICAL_LICENSE": "license_number",
    "UK_NHS": "uk_nhs_number",
    "US_BANK_NUMBER": "account_number",
    "US_DRIVER_LICENSE": "driver_license_number",
    "US_ITIN": "us_itin",
    "US_PASSPORT": "passport_number",
    "US_SSN": "us_social_security_number",
}


def finding(result: Any) -> dict[str, Any]:
    entity = ENTITIES[result.entity_type]
    return {"entity": entity, "start": result.start, "end": result.end, "score": result.score}


def main() -> None:
    # Only replies may go to stdout, whatever a library prints.
    replies, sys.stdout = sys.stdout, sys.stderr
    # Presidio's e-mail check would otherwise download the list of public suffixes.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    engine = AnalyzerEngine()
    entities = sorted(ENTITIES.keys() & set(engine.get_supported_entities("en")))
    analyzer = BatchAnalyzerEngine(engine)

    for line in sys.stdin.buffer:
        request = json.loads(line)
        found = analyzer.analyze_iterator(request["texts"], "en", batch_size=32, entities=entities)
        findings = [[finding(result) for result in results] for results in found]
        print(json.dumps({"id": request["id"], "findings": findings}), file=replies, flush=True)


if __name__ == "__main__":
    main()
