//! Judges what a whole column holds, from its name and its first values.

use std::net::IpAddr;

use super::literals::looks_random;
use super::{Detector, Header, PERSONAL, Search, network, words};
use crate::base::date::WrittenDate;
use crate::base::entity::{Entity, EntitySet, Kind, Scope, compact};
use crate::base::value::is_placeholder;

/// More would cost start-up time and change no judgement.
const JUDGED_VALUES: usize = 60;
/// The share of a column's values that must be one entity, where its name gives no hint.
pub const DEFAULT_SHARE: f32 = 0.8;

/// Gives the share of a column's values that pass a test.
type Share<'a> = &'a dyn Fn(&dyn Fn(&str) -> bool) -> f32;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judgement {
    pub entity: Entity,
    /// Its name says so, and every value counts. Otherwise only those count that [`resemble`] it.
    pub by_name: bool,
    /// Its name, such as `customer_id`, may also be that of a table's own row numbers.
    pub spares_row_numbers: bool,
}

impl Judgement {
    fn new(entity: Entity, by_name: bool) -> Self {
        Self { entity, by_name, spares_row_numbers: false }
    }

    /// Whether its first values were hardly more than row numbers.
    pub fn is_doubtful(self) -> bool {
        self.spares_row_numbers && !self.by_name
    }
}

/// It depends on the value alone, so that an id is treated alike in every file.
pub fn is_row_number(value: &str) -> bool {
    value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit())
}

/// What a policy brings to the judging of columns.
pub struct Judge<'a> {
    pub least_share: f32,
    pub min_score: f32,
    /// Looked for beside what is always personal.
    pub sought: EntitySet,
    pub detector: &'a Detector,
}

/// A column before its neighbours are taken into account.
pub struct Column {
    pub header: Header,
    pub judgement: Option<Judgement>,
    /// A column called `name`, whose values could be people's or anything else's.
    may_name_people: bool,
    /// Many of its values are a known given name and a known family name, or most are one of the two.
    has_known_names: bool,
    /// One called `last` or the like, whose values have the shape of names.
    may_be_part_of_name: Option<Entity>,
}

/// Whether this, in a record or text, says who it is about.
pub fn identifies_person(entity: Entity) -> bool {
    let is_device_or_secret = matches!(
        entity.kind(),
        Kind::Url | Kind::Ip | Kind::Mac | Kind::Token | Kind::Password | Kind::Other | Kind::Street
    );
    entity.spec().scope == Scope::Always && !is_device_or_secret
}

fn is_flag(value: &str) -> bool {
    ["true", "false", "yes", "no", "y", "n", "t", "f", "0", "1", "ja", "nein", "oui", "non", "si"]
        .iter()
        .any(|flag| flag.eq_ignore_ascii_case(value))
}

fn count_digits(value: &str) -> usize {
    value.bytes().filter(u8::is_ascii_digit).count()
}

fn is_unlike_a_word(value: &str) -> bool {
    value.len() >= 6 && value.contains(char::is_alphabetic) && looks_random(value) && WrittenDate::read(value).is_none()
}

fn is_uuid(value: &str) -> bool {
    value.len() == 36 && value.matches('-').count() == 4
}

pub(super) fn names_organisation(value: &str) -> bool {
    const WORDS: [&str; 26] = [
        "inc",
        "llc",
        "ltd",
        "gmbh",
        "corp",
        "co",
        "plc",
        "company",
        "group",
        "sa",
        "ag",
        "university",
        "hospital",
        "the",
        "center",
        "centre",
        "clinic",
        "medical",
        "team",
        "services",
        "department",
        "institute",
        "school",
        "associates",
        "health",
        "partners",
    ];
    value
        .split_whitespace()
        .any(|word| WORDS.iter().any(|known| known.eq_ignore_ascii_case(word.trim_matches(['.', ',']))))
}

fn has_name_shape(value: &str) -> bool {
    value.len() <= 80
        && value.chars().all(|c| c.is_alphabetic() || " .,'’-".contains(c) || ('\u{300}'..'\u{370}').contains(&c))
        && (1..=6).contains(&value.split_whitespace().count())
        && !names_organisation(value)
}

fn name_words(value: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    value.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 1)
}

fn has_known_name(value: &str) -> bool {
    let is_known = |word: &str| words::is_given_name(word) || words::is_family_name(word);
    has_name_shape(value)
        && name_words(value).any(is_known)
        && name_words(value).all(|word| is_known(word) || !words::is_everyday_word(word))
}

pub(super) fn is_known_full_name(value: &str) -> bool {
    let mut parts = name_words(value);
    parts.next().is_some_and(words::is_given_name)
        && parts.next_back().is_some_and(words::is_family_name)
        && has_known_name(value)
}

/// Whether a value could be one of this entity. It is lenient, since a name or the neighbours already say so.
pub fn resemble(entity: Entity, value: &str) -> bool {
    let digits = count_digits(value);
    let letters = || value.chars().filter(|c| c.is_alphabetic()).count();
    match entity.kind() {
        Kind::FullName | Kind::GivenName | Kind::FamilyName => {
            has_name_shape(value.trim_end_matches(|c: char| c.is_ascii_digit())) && letters() > 0
        }
        Kind::Email => value
            .split_once('@')
            .is_some_and(|(user, domain)| !user.is_empty() && !user.contains(' ') && !domain.contains([' ', '@'])),
        Kind::Phone => {
            (7..=20).contains(&digits)
                && letters() <= 3
                && !(value.len() > 8 && WrittenDate::read(value).is_some())
                && !(value.contains('.') && value.parse::<f64>().is_ok())
        }
        Kind::Card => {
            (12..=19).contains(&(digits + value.matches(['*', 'X', 'x']).count())) && digits >= 4 && value.len() <= 24
        }
        Kind::Ssn => {
            (8..=9).contains(&digits) && value.len() <= 11 && (value.len() == 8 || WrittenDate::read(value).is_none())
        }
        Kind::Iban => value.starts_with(char::is_alphabetic) && digits >= 8 && value.len() <= 44,
        Kind::Ip => value.parse::<IpAddr>().is_ok(),
        Kind::Mac => network::is_mac(value),
        Kind::Street => {
            letters() >= 3 && digits > 0 && value.contains(' ') && !value.contains(['@', '{']) && value.len() <= 200
        }
        Kind::BirthDate | Kind::Date => WrittenDate::read(value).is_some(),
        Kind::Code if entity.spec().format.is_some() => entity.is_valid(&compact(value).collect::<Vec<_>>()),
        // A small number or a UUID is a table's own row id.
        Kind::Code => {
            (5..=40).contains(&value.len())
                && digits >= 3
                && !is_uuid(value)
                && (value.parse::<f64>().is_err() || digits == value.len() && digits >= 8)
                && WrittenDate::read(value).is_none()
        }
        Kind::Digits => digits == value.len() && (3..=8).contains(&digits),
        Kind::Token => {
            value.len() >= 16 && looks_random(value.trim_start_matches("Bearer ").trim_start_matches("Basic "))
        }
        Kind::Password => true,
        Kind::Username => letters() > 0 && !value.contains([' ', '/', ':']) && !is_uuid(value) && !is_flag(value),
        Kind::Url => !value.contains(' ') && (value.contains("://") || value.starts_with("www.")),
        Kind::Coordinate => value
            .split(',')
            .all(|part| part.contains('.') && part.trim().parse::<f64>().is_ok_and(|degrees| degrees.abs() <= 180.0)),
        Kind::Postcode => (3..=10).contains(&value.len()) && digits > 0 && !value.contains('.'),
        Kind::Other if entity.spec().name == "us_state" => words::is_state(value),
        Kind::Other => letters() > 0,
    }
}

impl Column {
    /// `values` are the first of the column; a column that first appears later has none.
    pub fn judge(mut header: Header, values: &[&str], judge: &Judge) -> Self {
        let all = values.iter().map(|value| value.trim()).filter(|value| !is_placeholder(value));
        let values: Vec<_> = all.clone().step_by(all.count().div_ceil(JUDGED_VALUES).max(1)).collect();
        let share = |holds: &dyn Fn(&str) -> bool| {
            values.iter().filter(|value| holds(value)).count() as f32 / values.len().max(1) as f32
        };

        let by_name = Self::by_name(&header, &values, &share, judge.detector);
        let judgement = match (by_name, Self::by_values(&header, &values, judge)) {
            // A `username` column of e-mail addresses must give them the pseudonyms of e-mail addresses.
            (Some(named), Some(entity))
                if matches!(entity.kind(), Kind::Email | Kind::Iban | Kind::Ip)
                    || named.entity.kind() == Kind::Username
                    || matches!(entity.kind(), Kind::Token | Kind::Code) && entity.parent() == Some(named.entity) =>
            {
                Some(Judgement { entity, ..named })
            }
            (Some(named), Some(entity)) if named.is_doubtful() => Some(Judgement::new(entity, false)),
            (Some(named), _) => Some(named),
            (None, entity) => entity.map(|entity| Judgement::new(entity, false)),
        };
        let is_called_name = header.is_head
            && !header.about_thing
            && header.cue.is_some_and(|cue| cue.strength(Entity::PERSON_NAME).is_some());
        let is_unlike_names = values.len() >= 20 && share(&|value| has_known_name(value) || !value.is_ascii()) < 0.05;
        let may_name_people =
            judgement.is_none() && is_called_name && !is_unlike_names && share(&has_name_shape) >= 0.7;
        let is_label = |value: &str| {
            value.split_whitespace().count() <= 6 && !value.contains(['.', '!', '?', ':']) || value.len() <= 24
        };
        let is_other = judgement.is_some_and(|judgement| judgement.entity.kind() == Kind::Other);
        header.holds_labels = is_other
            || share(&is_label) >= 0.9 && (header.about_thing || values.len() >= 20 && share(&has_known_name) < 0.5);
        let part_of_name = header.cue.and_then(|cue| cue.of_kind(Kind::GivenName).or(cue.of_kind(Kind::FamilyName)));
        let may_be_part_of_name = part_of_name.map(|(entity, _)| entity).filter(|&entity| {
            judgement.is_none()
                && header.is_head
                && !header.about_thing
                && share(&|value| resemble(entity, value)) >= 0.7
        });
        let is_one_name = |value: &str| words::is_given_name(value) || words::is_family_name(value);
        let has_known_names = is_called_name && (share(&is_known_full_name) >= 0.25 || share(&is_one_name) >= 0.8);
        Self { header, judgement, may_name_people, has_known_names, may_be_part_of_name }
    }

    fn by_name(header: &Header, values: &[&str], share: Share, detector: &Detector) -> Option<Judgement> {
        if let Some(custom) = detector.custom.iter().find(|custom| custom.is_announced_by(header)) {
            return Some(Judgement::new(custom.entity, true));
        }
        let person = [(Entity::PERSON_NAME, false)];
        let cued = header.cue.map_or(&[][..], |cue| &cue.entities);
        let is_role = header.about_person && !header.is_reference;
        let holds = |&(entity, is_strong): &(Entity, bool)| {
            let is_name = entity.kind().is_name();
            let resembling = share(&|value| resemble(entity, value));
            let is_cued = cued.iter().any(|(own, _)| *own == entity);
            // A name that settles it loses only to values that plainly are something else.
            let is_refuted = || {
                share(&is_flag) > 0.8 && !is_name
                    || values.len() >= 5 && resembling == 0.0 && !has_substance(entity, share)
            };
            let spares_row_numbers =
                !is_strong && header.is_head && entity.kind() == Kind::Code && entity.spec().format.is_none();
            let by_name = match () {
                () if is_strong && header.is_head
                    || is_name && is_cued && header.is_head && header.about_person && resembling >= 0.5 =>
                {
                    !is_refuted()
                }
                () if is_name && header.about_thing => return None,
                () if values.is_empty() => {
                    return (header.is_head && is_cued && (!is_name || header.about_person)).then_some(Judgement {
                        entity,
                        by_name: false,
                        spares_row_numbers,
                    });
                }
                () if is_name => {
                    resembling >= 0.7
                        && share(&|value| has_known_name(value.trim_end_matches(|c: char| c.is_ascii_digit()))) >= 0.4
                }
                // Any word resembles these, so `password_strength` and `user_status` need more.
                () if !header.is_head && matches!(entity.kind(), Kind::Password | Kind::Username) => {
                    resembling >= 0.8 && share(&is_unlike_a_word) >= 0.8
                }
                () => resembling >= if header.is_head { 0.5 } else { 0.8 },
            };
            let holds_numbers = || share(&|value| count_digits(value) == value.len()) >= 0.8;
            (by_name || spares_row_numbers && holds_numbers()).then_some(Judgement {
                entity,
                by_name,
                spares_row_numbers,
            })
        };
        // Of several entities that share a cue, one whose check digits agree goes first.
        let is_proven = |(entity, _): &&(Entity, bool)| {
            entity.kind() == Kind::Code
                && entity.spec().format.is_some()
                && share(&|value| resemble(*entity, value)) >= 0.8
        };
        cued.iter().filter(is_proven).chain(cued).chain(person.iter().filter(|_| is_role)).find_map(holds)
    }

    fn by_values(
        header: &Header,
        values: &[&str],
        &Judge { least_share, min_score, sought, detector }: &Judge,
    ) -> Option<Entity> {
        // Whether a postcode counts depends on the other columns, so its name must say that it is one.
        let wanted = PERSONAL.wanted.with(&sought.without(&sought.within(Scope::WithPerson)));
        let wanted = wanted.with(&detector.custom.iter().map(|custom| custom.entity).collect());
        let mut search = Search::new(wanted, EntitySet::default(), min_score, header.clone());
        // Names and streets are guessed at, so they need more than a value or two, and no word against them.
        search.needs.names = !header.about_thing && values.len() >= 3;
        let entity_of = |value: &&str| {
            let is_date = || {
                WrittenDate::read(value)
                    .filter(|_| value.len() > 8)
                    .map(|date| if date.has_clock() { Entity::common("datetime") } else { Entity::DATE })
            };
            let is_full_name = || search.needs.names && is_known_full_name(value);
            detector
                .whole_in(value, &search)
                .map(|finding| finding.entity)
                .or_else(is_date)
                .or_else(|| plain_form(value).filter(|&entity| sought.contains(entity)))
                .or_else(|| is_full_name().then_some(Entity::PERSON_NAME))
        };
        let allowed_misses = ((1.0 - least_share) * values.len() as f32 + 0.001) as usize;
        let mut entities = Vec::new();
        for (seen, value) in values.iter().enumerate() {
            entities.extend(entity_of(value));
            if seen + 1 - entities.len() > allowed_misses {
                return None;
            }
        }
        entities.sort_unstable();
        let most = entities.chunk_by(Entity::eq).max_by_key(|same| same.len())?;
        (most.len() + allowed_misses >= values.len()).then_some(most[0])
    }

    /// Lets the columns of one table or object speak for each other.
    pub fn confer(columns: &mut [&mut Column]) {
        let kinds: Vec<_> = columns.iter().filter_map(|column| Some(column.judgement?.entity.kind())).collect();
        let has_contact = kinds.iter().any(|kind| {
            matches!(
                kind,
                Kind::Email
                    | Kind::Phone
                    | Kind::Ssn
                    | Kind::BirthDate
                    | Kind::GivenName
                    | Kind::FamilyName
                    | Kind::Iban
                    | Kind::Card
            )
        });
        let is_of_goods = |word: &String| {
            matches!(word.as_str(), "price" | "sku" | "stock" | "brand" | "preis" | "prix" | "precio" | "preco")
        };
        let lists_goods = !has_contact
            && columns.iter().any(|column| super::header::words(&column.header.name).iter().any(is_of_goods));
        for column in columns {
            let is_called_name = super::header::words(&column.header.name).len() == 1
                && column.header.cue.is_some_and(|cue| cue.strength(Entity::PERSON_NAME) == Some(false));
            if lists_goods && is_called_name && !column.has_known_names {
                column.judgement.take_if(|judgement| judgement.entity == Entity::PERSON_NAME);
                column.header.holds_labels |= column.judgement.is_none();
            }
            if column.may_name_people && has_contact {
                column.judgement = Some(Judgement::new(Entity::PERSON_NAME, true));
            }
            if let Some(entity) = column.may_be_part_of_name.filter(|_| has_contact) {
                column.judgement = Some(Judgement::new(entity, true));
            }
            // `nom` beside `prénom` is the family name, and `nombre` beside `apellido` the given one.
            if let Some(judgement) = column.judgement.as_mut().filter(|judgement| {
                judgement.entity == Entity::PERSON_NAME && super::header::words(&column.header.name).len() == 1
            }) {
                match (kinds.contains(&Kind::GivenName), kinds.contains(&Kind::FamilyName)) {
                    (true, false) => judgement.entity = Entity::common("last_name"),
                    (false, true) => judgement.entity = Entity::common("first_name"),
                    _ => {}
                }
            }
        }
    }
}

/// What a whole cell can be known as, although in text the same would prove nothing.
fn plain_form(value: &str) -> Option<Entity> {
    const ENDINGS: [&str; 16] = [
        "com", "org", "net", "edu", "gov", "io", "info", "biz", "co", "uk", "de", "fr", "es", "br", "local", "internal",
    ];
    let is_host = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
        && value
            .rsplit_once('.')
            .is_some_and(|(_, ending)| ENDINGS.iter().any(|known| known.eq_ignore_ascii_case(ending)));
    let is_sex = value.eq_ignore_ascii_case("male") || value.eq_ignore_ascii_case("female");
    is_host.then_some(const { Entity::common("hostname") }).or(is_sex.then_some(const { Entity::common("sex") }))
}

/// Whether values that do not resemble an entity may still be badly written ones: short or masked
/// numbers, addresses without a house number, encrypted or misspelt text.
fn has_substance(entity: Entity, share: Share) -> bool {
    match entity.kind() {
        // A house number, or the day or month of a birth, in a column of its own.
        Kind::Street | Kind::BirthDate if share(&|value| value.len() <= 4 && count_digits(value) > 0) >= 0.8 => true,
        Kind::FullName
        | Kind::GivenName
        | Kind::FamilyName
        | Kind::Street
        | Kind::Email
        | Kind::Username
        | Kind::Token => share(&|value| value.contains(char::is_alphabetic)) >= 0.5,
        Kind::Other | Kind::Code | Kind::Password => true,
        _ => share(&|value| count_digits(value) >= 3) >= 0.5,
    }
}
