//! Gretel's names for labels, fakes and blueprints, and ours for the same things.

pub const LABELS: &str = "aba_routing_number age birth_date credit_card_number date datetime domain_name email_address ethnicity \
    facebook_data first_name gender generic_key github_token google_data google_olc gps_coordinates hostname iban_code \
    imei_hardware_id imsi_subscriber_id ip_address jwt last_name latitude location longitude md5 organization_name person_name \
    phone_number phone_number_namer race sendgrid_credentials sex sha256 sha512 slack_secrets square_api_key stripe_api_key \
    swift_code time twilio_data url us_social_security_number us_state us_zip_code uuid";

/// The entities that a label stands for, where they are not the one of its own name.
pub fn entities_of(label: &str) -> Vec<&str> {
    match label {
        "phone_number_namer" => vec!["phone_number"],
        "date_of_birth" | "birthdate" => vec!["birth_date"],
        "date_time" => vec!["datetime"],
        "date" => vec!["date", "birth_date"],
        "location" => vec!["location", "street_address"],
        "hostname" => vec!["domain_name"],
        "sex" => vec!["gender"],
        "us_zip_code" => vec!["postal_code"],
        "aba_routing_number" => vec!["aba_routing_number", "bank_routing_number"],
        same => vec![same],
    }
}

/// Each entity, with the methods of Faker that make one.
pub const FAKES: [(&str, &str); 26] = [
    ("person_name", "name name_male name_female name_nonbinary"),
    ("first_name", "first_name first_name_male first_name_female first_name_nonbinary"),
    ("last_name", "last_name last_name_male last_name_female last_name_nonbinary"),
    ("email_address", "email safe_email free_email company_email ascii_email ascii_safe_email ascii_free_email"),
    ("phone_number", "phone_number basic_phone_number msisdn"),
    ("us_social_security_number", "ssn itin"),
    ("credit_card_number", "credit_card_number"),
    ("card_security_code", "credit_card_security_code"),
    ("street_address", "address street_address street_name secondary_address building_number"),
    ("postal_code", "postcode postalcode zipcode zipcode_plus4"),
    ("city", "city"),
    ("organization_name", "company"),
    ("ip_address", "ipv4 ipv4_public ipv4_private ipv6"),
    ("mac_address", "mac_address"),
    ("iban_code", "iban"),
    ("account_number", "bban"),
    ("aba_routing_number", "aba"),
    ("swift_code", "swift swift8 swift11"),
    ("date", "date date_between date_of_birth date_time date_time_between iso8601"),
    ("username", "user_name"),
    ("url", "url uri"),
    ("domain_name", "domain_name hostname"),
    ("gps_coordinates", "latitude longitude coordinate"),
    ("license_plate", "license_plate"),
    ("passport_number", "passport_number"),
    ("uuid", "uuid4"),
];

macro_rules! blueprints {
    ($($name:literal => $file:literal,)*) => {
        /// Our own policies for the short names of Gretel's.
        pub const BLUEPRINTS: &[(&str, &str)] = &[$(($name, include_str!(concat!("../builtin/gretel/", $file, ".yaml"))),)*];
    };
}

blueprints! {
    "transform/transform-v1-default" => "fake",
    "transform/redact-pii-nlp-off" => "fake",
    "transform/redact-pii-regex" => "fake-with-user-ids",
    "classify/default" => "classify",
    "classify/classify-pii-nlp-on" => "classify",
    "classify/classify-pii-nlp-off" => "classify",
    "classify/classify-pii-regex" => "classify-with-user-ids",
    "classify/classify-all-entities" => "classify-all",
}

pub const ADVICE_FOR_V2: &str = "this is a Gretel Transform v2 file, which Scrubline does not run; use `transform/default`, \
    or write its steps as the `rules` of a Scrubline policy";

/// Why a name that meant something to Gretel means nothing here.
pub fn advice_for_name(name: &str) -> Option<&'static str> {
    if name.len() == 24 && name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Some(
            "it looks like the id of a model that Gretel hosted; give the path of the policy file that it was made from",
        );
    }
    matches!(name, "transform/transform_v2" | "transform/transform_example").then_some(ADVICE_FOR_V2)
}
