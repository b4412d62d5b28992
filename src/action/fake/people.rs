//! Fakes that are made of words, and dates of birth.

use std::fmt::Write;
use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use jiff::civil::Date;

use super::{Locale, codes};
use crate::action::Secrets;
use crate::action::canonical::push_folded;
use crate::action::secrets::Choices;
use crate::base::date::{DateOrder, WrittenDate};
use crate::base::entity::{Entity, Kind};
use crate::base::value::Case;

macro_rules! lists {
    ($($locale:literal),*) => {
        [$([
            include_str!(concat!("words/", $locale, "/given.txt")),
            include_str!(concat!("words/", $locale, "/family.txt")),
            include_str!(concat!("words/", $locale, "/streets.txt")),
        ]),*]
    };
}

/// In the order of [`Locale`], and of [`List`].
const LISTS: [[&str; 3]; 5] = lists!("en_US", "en_GB", "de_DE", "fr_FR", "es_ES");

#[derive(Clone, Copy, PartialEq)]
enum List {
    Given,
    Family,
    Streets,
}

/// Words of a name that say nothing about who it is.
const TITLES: [&str; 28] = [
    "mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "dame", "rev", "herr", "frau", "mme", "mlle", "monsieur",
    "madame", "sr", "sra", "srta", "jr", "ii", "iii", "iv", "phd", "md", "dds", "dvm", "esq",
];
const PARTICLES: [&str; 18] = [
    "van", "von", "der", "den", "de", "del", "da", "das", "dos", "di", "du", "la", "le", "ter", "bin", "al", "el", "y",
];
const UNITS: [&str; 10] = ["apt", "apartment", "suite", "ste", "unit", "flat", "floor", "po box", "p.o. box", "#"];
/// RFC 2606 keeps these free of real mailboxes.
const DOMAINS: [&str; 3] = ["example.com", "example.org", "example.net"];

/// The names that are only ever given names, or only family names. They keep that role wherever they stand.
static ROLES: LazyLock<HashMap<String, Option<List>>> = LazyLock::new(|| {
    let mut roles = HashMap::default();
    for role in [List::Given, List::Family] {
        for name in LISTS.iter().flat_map(|lists| lists[role as usize].lines()) {
            let known = roles.entry(unaccented(name).collect()).or_insert(Some(role));
            *known = known.filter(|known| *known == role);
        }
    }
    roles
});

pub struct People<'a> {
    pub secrets: &'a Secrets,
    pub locale: Locale,
    pub scratch: &'a mut String,
}

fn is_in_word(character: char) -> bool {
    character.is_alphabetic() || matches!(character, '\'' | '’' | '\u{300}'..='\u{36f}')
}

fn lower_letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|character| character.is_alphabetic()).flat_map(char::to_lowercase)
}

/// Two capitals are more likely initials.
fn is_in_capitals(word: &str) -> bool {
    word.len() > 2 && Case::of(word) == Case::Upper
}

fn is_one_of(words: &[&str], word: &str) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// A word's letters in lower case, without the accents that systems and typists often drop.
fn unaccented(word: &str) -> impl Iterator<Item = char> {
    let letters = word.chars().flat_map(char::to_lowercase).filter(|letter| !('\u{300}'..'\u{370}').contains(letter));
    letters.map(|letter| match letter {
        'à'..='å' => 'a',
        'ç' => 'c',
        'è'..='ë' => 'e',
        'ì'..='ï' => 'i',
        'ñ' => 'n',
        'ò'..='ö' => 'o',
        'ù'..='ü' => 'u',
        'ß' => 's',
        other => other,
    })
}

/// A word's letters as an e-mail address can hold them.
fn push_plain(word: &str, out: &mut String) {
    if word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return push_folded(word, out);
    }
    out.extend(unaccented(word).filter(char::is_ascii_lowercase));
}

/// Five bits a character. With the names, ten of them make a clash among ten million a one in a million chance.
fn push_tag(choices: &Choices, length: usize, out: &mut String) {
    let bits = choices.wide();
    out.extend(
        (0..length).map(|index| char::from(b"0123456789abcdefghjkmnpqrstvwxyz"[(bits >> (5 * index)) as usize & 31])),
    );
}

impl People<'_> {
    fn list(&self, list: List) -> &'static [&'static str] {
        static SPLIT: [[OnceLock<Vec<&str>>; 3]; 5] = [const { [const { OnceLock::new() }; 3] }; 5];
        SPLIT[self.locale as usize][list as usize]
            .get_or_init(|| LISTS[self.locale as usize][list as usize].lines().collect())
    }

    fn pick(&self, list: List, choices: &mut Choices) -> &'static str {
        let words = self.list(list);
        words[choices.below(words.len())]
    }

    /// Leaves the folded text in `scratch`.
    fn choose(&mut self, purpose: u8, text: &str) -> Choices {
        self.scratch.clear();
        push_folded(text, self.scratch);
        self.secrets.choose(purpose, self.scratch.as_bytes())
    }

    /// Each word is faked by itself, so that it is the same alone, in a full name and in text.
    pub fn name(&mut self, text: &str, kind: Kind, out: &mut String) -> Option<()> {
        let words = || text.split(|c| !is_in_word(c)).filter(|word| word.contains(char::is_alphabetic));
        let offset = |word: &str| word.as_ptr() as usize - text.as_ptr() as usize;
        let is_filler = |word: &str| {
            is_one_of(&TITLES, word) || PARTICLES.contains(&word) && offset(word) + word.len() < text.len()
        };
        let is_single = words().nth(1).is_none();
        let has_fillers = !is_single && !words().all(is_filler);
        let names = || words().filter(|word| !has_fillers || !is_filler(word));
        let last = offset(names().next_back()?);
        // `Keller, Maria` puts the family name first. Otherwise it is the last word, with any joined to it.
        let family = match text[..last].find(',') {
            Some(comma) => 0..comma,
            // So does `KELLER Maria`.
            None if names().next().is_some_and(is_in_capitals) && Case::of(&text[last..]) == Case::Mixed => {
                0..names().find(|word| !is_in_capitals(word)).map_or(0, offset)
            }
            None if names().count() == 1 && (is_single || offset(words().next()?) == last) => 0..0,
            None => text[..last].rfind(' ').map_or(text.len(), |space| space + 1)..text.len(),
        };
        let mut copied = 0;
        for word in names() {
            // Digits in a name can tell as much as the name.
            out.extend(text[copied..offset(word)].chars().filter(|c| !c.is_numeric()));
            copied = offset(word) + word.len();
            let is_family = kind == Kind::FamilyName || kind == Kind::FullName && family.contains(&offset(word));
            self.name_word(word, if is_family { List::Family } else { List::Given }, out);
        }
        out.extend(text[copied..].chars().filter(|c| !c.is_numeric()));
        Some(())
    }

    fn name_word(&mut self, word: &str, role: List, out: &mut String) {
        let mut choices = match word.is_ascii() {
            true => self.choose(b'n', word),
            false => self.choose(b'n', &unaccented(word).collect::<String>()),
        };
        let case = Case::of(word);
        let mut letters = self.scratch.chars();
        if let (Some(letter), None, Case::Upper | Case::Lower) = (letters.next(), letters.next(), case) {
            let initial = char::from(b'a' + ((letter as usize % 32 + choices.below(25)) % 26) as u8);
            return case.push(initial.encode_utf8(&mut [0; 4]), out);
        }
        let names = self.list(ROLES.get(self.scratch.as_str()).copied().flatten().unwrap_or(role));
        let index = choices.below(names.len());
        let is_original = match names[index].is_ascii() {
            true => names[index].eq_ignore_ascii_case(self.scratch),
            false => unaccented(names[index]).eq(self.scratch.chars()),
        };
        case.push(names[(index + usize::from(is_original)) % names.len()], out);
    }

    pub fn email(&mut self, text: &str, out: &mut String) -> Option<()> {
        let mut choices = self.choose(b'e', text);
        let start = out.len();
        for list in [List::Given, List::Family] {
            push_plain(self.pick(list, &mut choices), out);
            out.push('.');
        }
        push_tag(&choices, 10, out);
        out.extend(["@", DOMAINS[choices.below(DOMAINS.len())]]);
        if Case::of(text) == Case::Upper {
            out[start..].make_ascii_uppercase();
        }
        Some(())
    }

    pub fn username(&mut self, text: &str, out: &mut String) -> Option<()> {
        let mut choices = self.choose(b'u', text.trim_start_matches('@'));
        out.extend(text.starts_with('@').then_some('@'));
        push_plain(self.pick(List::Given, &mut choices), out);
        out.push('_');
        push_tag(&choices, 12, out);
        Some(())
    }

    pub fn url(&mut self, text: &str, out: &mut String) -> Option<()> {
        let scheme = ["https://", "http://"].into_iter().find(|scheme| text.starts_with(scheme)).unwrap_or("");
        out.extend([scheme, "www.example.com/"]);
        push_tag(&self.secrets.choose(b'w', &text.as_bytes()[scheme.len()..]), 14, out);
        Some(())
    }

    /// A town or a company.
    pub fn named_after_family(&mut self, text: &str, endings: &[&str], out: &mut String) -> Option<()> {
        let mut choices = self.choose(b't', text);
        let (family, index) = (self.pick(List::Family, &mut choices), choices.below(endings.len()));
        let mut fakes = endings.iter().cycle().skip(index).map(|ending| format!("{family}{ending}"));
        Case::of(text).push(&fakes.find(|fake| fake.to_lowercase() != *self.scratch)?, out);
        Some(())
    }

    pub fn domain(&mut self, text: &str, out: &mut String) -> Option<()> {
        push_tag(&self.choose(b'd', text), 12, out);
        out.push_str(".example");
        Some(())
    }

    pub fn street(&mut self, text: &str, out: &mut String) -> Option<()> {
        let label = text.trim_end_matches(|c: char| c.is_ascii_digit());
        if label.len() < text.len() && (label.is_empty() || is_one_of(&UNITS, label.trim_end_matches([' ', '.']))) {
            out.push_str(label);
            return codes::code(self.secrets, Entity::STREET, &text[label.len()..], out);
        }
        self.scratch.clear();
        match text.is_ascii() {
            true => self.scratch.extend(
                text.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| char::from(byte.to_ascii_lowercase())),
            ),
            false => self.scratch.extend(text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)),
        }
        let mut choices = self.secrets.choose(b's', self.scratch.as_bytes());
        let streets = self.list(List::Streets);
        let index = choices.below(streets.len());
        let is_original = lower_letters(self.scratch).eq(lower_letters(streets[index]));
        let street = streets[(index + usize::from(is_original)) % streets.len()];
        let digits =
            text.bytes().skip_while(|byte| !byte.is_ascii_digit()).take_while(u8::is_ascii_digit).take(5).count()
                as u32;
        let lowest = 10usize.pow(digits.saturating_sub(1));
        let number = lowest + choices.below(9 * lowest);
        self.scratch.clear();
        match self.locale {
            _ if digits == 0 => write!(self.scratch, "{street}"),
            Locale::Germany => write!(self.scratch, "{street} {number}"),
            Locale::Spain => write!(self.scratch, "{street}, {number}"),
            _ => write!(self.scratch, "{number} {street}"),
        }
        .ok()?;
        Case::of(text).push(self.scratch, out);
        Some(())
    }

    /// For a date of birth that is split over columns. The fake is possible in any month.
    pub fn day_or_month(&mut self, text: &str, out: &mut String) -> Option<()> {
        let number = text.parse::<u8>().ok().filter(|number| (1..=31).contains(number))?;
        let (lowest, count) = if number <= 12 { (1, 12) } else { (13, 16) };
        let step = 1 + self.secrets.choose(b'm', &[number]).below(count - 1);
        let fake = lowest + (usize::from(number) - lowest + step) % count;
        write!(out, "{fake:0width$}", width = if text.starts_with('0') { 2 } else { 1 }).ok()
    }

    /// One to three years earlier, on another day. `03/04` and `04/03` get fakes that mirror each
    /// other, so the result is right whichever of the two numbers is the month.
    pub fn date(&mut self, text: &str, out: &mut String) -> Option<()> {
        let written = WrittenDate::read(text)?;
        let order = written.order(None).unwrap_or(DateOrder::MonthFirst);
        let date = written.in_order(order)?;
        let (month, day) = (date.month() as u8, date.day() as u8);
        let mut choices = self.secrets.choose(b'b', &[(date.year() % 100) as u8, month.min(day), month.max(day)]);
        let year = date.year() - 1 - choices.below(3) as i16;
        let (first, step) = (choices.below(12) as i8, choices.below(11) as i8);
        let second = (first + 1 + step) % 12;
        let (month, day) = match () {
            () if day > 12 => (first + 1, 13 + choices.below(16) as i8),
            () if month == day => (first + 1, first + 1),
            () if month < day => (first + 1, second + 1),
            () => (second + 1, first + 1),
        };
        written.write(Date::new(year, month, day).ok().filter(|date| date.year() >= 0)?, order, true, out);
        Some(())
    }
}
