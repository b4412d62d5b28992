//! The words that say what a value is, and the search for them in front of one.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::base::entity::{Entity, Kind};

/// What else a word can say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sense {
    #[default]
    None,
    /// What follows is an order number, a time or the like.
    Reference,
    Version,
    /// A word for a person, such as "patient".
    Person,
    /// A word for something that has a name but is no person.
    Thing,
    /// It may stand between a cue and its value.
    Filler,
    /// A filler that says that a number follows.
    Number,
}

const SENSES: [(Sense, &str); 6] = [
    (
        Sense::Reference,
        "order orders invoice invoices inv ord po ref reference tracking shipment parcel sku isbn issn ean upc gtin barcode transaction txn ticket \
        receipt confirmation booking timestamp epoch epochms ts ms millis nanos unixtime seq sequence batch lot part item model amount total price \
        cost sum balance size bytes count offset trace traceid span spanid request requestid job pid hash checksum commit doi nonce duration latency \
        bestellung bestellnummer auftrag rechnung rechnungsnummer commande facture pedido factura fatura",
    ),
    (
        Sense::Version,
        "version versions ver v release build firmware rev revision upgrade upgraded upgrading downgraded patch sdk kernel driver oid \
        section sections chapter clause paragraph article figure table versao curl nginx apache openssl okhttp",
    ),
    (
        Sense::Person,
        "customer client patient employee person member owner author contact student teacher manager supervisor agent doctor physician \
        provider nurse driver passenger guest buyer seller sender recipient applicant candidate beneficiary spouse parent guardian mother father child \
        holder tenant landlord borrower insured claimant attendee participant donor player assignee reporter reviewer approver rep representative \
        salesperson staff worker user cust emp pt kunde kunden mitarbeiter inhaber employe salarie cliente paciente empleado funcionario usuario",
    ),
    (
        Sense::Thing,
        "product item file host server service app application project event class type category brand model table column field \
        month weekday season database bucket queue topic job task plan package module function method metric tag label key group team department dept store shop \
        branch bank school university hospital hotel airport station site place course book movie song album track game drug medication test \
        procedure species scientific common campaign device browser os font color colour currency role status major sku feature channel warehouse \
        vendor supplier merchant manufacturer produkt artikel datei produit fichier producto archivo produto arquivo",
    ),
    (
        Sense::Filler,
        "is was are of the my his her their your our a an at on in to me us him them it s as for with from ending reads \
        ist lautet der die das meine est le la de du mon es el mi e o do da meu new old value",
    ),
    (Sense::Number, "number numbers no nos num nr nbr id code nummer numero n"),
];

/// What one phrase says.
#[derive(Debug, Default)]
pub struct Cue {
    /// In the order of the tables, each with whether the phrase alone is enough.
    pub entities: Vec<(Entity, bool)>,
    pub sense: Sense,
}

impl Cue {
    /// Whether it announces this entity, and if so, whether the phrase alone is enough.
    pub fn strength(&self, entity: Entity) -> Option<bool> {
        self.entities.iter().find(|(cued, _)| *cued == entity).map(|(_, is_strong)| *is_strong)
    }

    pub fn of_kind(&self, kind: Kind) -> Option<(Entity, bool)> {
        self.entities.iter().copied().find(|(entity, _)| entity.kind() == kind)
    }
}

/// How else a phrase with "number" in it is written: `Konto-Nr.`, `Patient No`, `N° client`, `Nº cliente`.
fn short_forms(phrase: &str) -> impl Iterator<Item = String> {
    let german = phrase.strip_suffix("nummer").map(|stem| format!("{stem}nr"));
    let english = phrase
        .strip_suffix("number")
        .into_iter()
        .flat_map(|stem| ["no", "num", "nbr"].map(|end| format!("{stem}{end}")));
    let subject = ["numerode", "numerodo", "numeroda", "numero"].iter().find_map(|start| phrase.strip_prefix(start));
    let romance = subject
        .into_iter()
        .flat_map(|subject| ["n", "no", "num", "nde", "node"].map(|start| format!("{start}{subject}")));
    // A shorter one could be a word of its own.
    german.into_iter().chain(english).chain(romance).filter(|short| short.len() > 5)
}

static CUES: LazyLock<HashMap<&'static [u8], Cue>> = LazyLock::new(|| {
    let mut cues: HashMap<_, Cue> = HashMap::default();
    for (entity, spec) in Entity::built_in() {
        for phrase in spec.cues.split_ascii_whitespace() {
            let bare = phrase.trim_end_matches('?');
            cues.entry(bare.as_bytes()).or_default().entities.push((entity, bare == phrase));
        }
    }
    // An entity's own name is a cue too.
    static NAMES: LazyLock<Vec<String>> =
        LazyLock::new(|| Entity::built_in().map(|(_, spec)| spec.name.replace('_', "")).collect());
    for ((entity, _), name) in Entity::built_in().zip(&*NAMES).filter(|((_, spec), _)| spec.name.contains('_')) {
        cues.entry(name.as_bytes()).or_insert(Cue { entities: vec![(entity, true)], sense: Sense::None });
    }
    static SHORT_FORMS: LazyLock<Vec<(String, &str)>> = LazyLock::new(|| {
        let phrases = Entity::built_in().flat_map(|(_, spec)| spec.cues.split_ascii_whitespace());
        phrases
            .map(|phrase| phrase.trim_end_matches('?'))
            .flat_map(|phrase| short_forms(phrase).map(move |short| (short, phrase)))
            .collect()
    });
    for (short, phrase) in &*SHORT_FORMS {
        let entities = cues.get(phrase.as_bytes()).map(|cue| cue.entities.clone()).unwrap_or_default();
        cues.entry(short.as_bytes()).or_insert(Cue { entities, sense: Sense::None });
    }
    for (sense, words) in SENSES.into_iter().rev() {
        words.split_ascii_whitespace().for_each(|word| cues.entry(word.as_bytes()).or_default().sense = sense);
    }
    cues
});

/// Every ending of every phrase, with the cue if it is a phrase itself. It says when to stop reading backwards.
static ENDINGS: LazyLock<HashMap<&'static [u8], Option<&'static Cue>>> = LazyLock::new(|| {
    let endings = CUES.keys().flat_map(|phrase| (1..phrase.len()).map(|start| (&phrase[start..], None)));
    let mut all = HashMap::with_capacity_and_hasher(8 * CUES.len(), Default::default());
    all.extend(endings.chain(CUES.iter().map(|(phrase, cue)| (*phrase, Some(cue)))));
    all
});

/// `phrase` is folded, and its words are run together.
#[inline]
pub fn look_up(phrase: &[u8]) -> Option<&'static Cue> {
    CUES.get(phrase)
}

/// Whether a folded word has this sense, which need not be its first.
pub fn can_mean(word: &str, sense: Sense) -> bool {
    look_up(word.as_bytes()).is_some()
        && SENSES.iter().any(|(own, words)| *own == sense && words.split_ascii_whitespace().any(|own| own == word))
}

/// A letter as the cue tables spell it.
pub fn fold(letter: char) -> &'static [u8] {
    const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz";
    match if letter.is_ascii() { letter.to_ascii_lowercase() } else { letter.to_lowercase().next().unwrap_or(letter) } {
        plain @ 'a'..='z' => &ALPHABET[plain as usize - 'a' as usize..][..1],
        'ä' | 'æ' => b"ae",
        'ö' | 'œ' => b"oe",
        'ü' => b"ue",
        'ß' => b"ss",
        'à'..='å' => b"a",
        'ç' | 'č' => b"c",
        'è'..='ë' => b"e",
        'ì'..='ï' => b"i",
        'ñ' => b"n",
        'ò'..='õ' | 'ø' | 'º' => b"o",
        'ù'..='û' => b"u",
        _ => b"?",
    }
}

/// The nearest cue in front of a value.
#[derive(Clone, Copy, Debug)]
pub struct Context {
    pub cue: &'static Cue,
    /// How many words, other than fillers, stand between them.
    pub distance: usize,
    /// It is a field's name.
    pub is_header: bool,
}

const MAX_WORDS: usize = 7;
const MAX_PHRASE_WORDS: usize = 4;
const MAX_DISTANCE: usize = 3;
const MAX_BYTES: usize = 80;

/// The words in front of a position, read backwards and only as far as they are asked for.
struct WordsBefore<'a> {
    rest: &'a str,
    /// Filled from its end, so that neighbouring words form a phrase.
    folded: [u8; 2 * MAX_BYTES],
    /// Word `n`, counting backwards, is `folded[bounds[n + 1]..bounds[n]]`.
    bounds: [usize; MAX_WORDS + 1],
    count: usize,
}

impl WordsBefore<'_> {
    fn has(&mut self, index: usize) -> bool {
        while self.count <= index && self.count < MAX_WORDS && self.read_word() {}
        index < self.count
    }

    fn push(&mut self, bytes: &[u8], start: &mut usize) {
        if let Some(new_start) = start.checked_sub(bytes.len()) {
            self.folded[new_start..*start].copy_from_slice(bytes);
            *start = new_start;
        }
    }

    fn read_word(&mut self) -> bool {
        let before_gap = self.rest.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '#');
        let gap = &self.rest[before_gap.len()..];
        let mut start = self.bounds[self.count];
        // `phone2` and `ipv4` are words, but a longer number is another value, with its own cue.
        let word_end = before_gap.strip_suffix(|c: char| c.is_ascii_digit()).unwrap_or(before_gap);
        let mut rest = word_end;
        if let Some(before) = rest.strip_suffix('#') {
            self.push(b"number", &mut start);
            rest = before;
        } else {
            let mut after_is_upper = false;
            while let Some(letter) = rest.chars().next_back().filter(|letter| letter.is_alphabetic()) {
                if after_is_upper && letter.is_lowercase() {
                    break;
                }
                after_is_upper = letter.is_uppercase();
                match u8::try_from(letter) {
                    Ok(ascii @ ..0x80) => self.push(&[ascii.to_ascii_lowercase()], &mut start),
                    _ => self.push(fold(letter), &mut start),
                }
                rest = &rest[..rest.len() - letter.len_utf8()];
            }
        }
        let length = word_end.len() - rest.len();
        // "…your date of birth. It's 6/24/1991" answers the sentence before.
        let is_answered = self.count > 0 && self.folded[self.bounds[self.count]..self.bounds[self.count - 1]] == *b"it";
        // In a form, the value often stands on the line below its label.
        let is_label_above = self.count == 0
            && matches!(gap, "\n" | "\r\n")
            && rest.rsplit('\n').next().is_some_and(|line| line.len() < 24);
        if length == 0
            || gap != " " && !is_answered && !is_label_above && ends_thought(gap, length)
            || rest.ends_with("</")
        {
            self.rest = "";
            return false;
        }
        self.rest = rest;
        self.count += 1;
        self.bounds[self.count] = start;
        true
    }

    /// The longest phrase that ends with word `last`.
    fn cue(&mut self, last: usize) -> Option<&'static Cue> {
        let mut longest = None;
        for first in last..last + MAX_PHRASE_WORDS {
            let phrase = self.has(first).then(|| &self.folded[self.bounds[first + 1]..self.bounds[last]]);
            let Some(cue) = phrase.and_then(|phrase| ENDINGS.get(phrase)) else { break };
            longest = cue.or(longest);
        }
        longest
    }
}

/// Whether what stands after a word keeps the word from being a cue for what follows.
fn ends_thought(gap: &str, word_length: usize) -> bool {
    let is_label = gap.contains([':', '=', '>', '?']);
    // A short word before a full stop is likely an abbreviation, as in "Tel. 555".
    !is_label && (gap.contains(['\n', ';', '!']) || gap.contains(". ") && word_length > 4 || gap.contains("\","))
}

pub fn before(text: &str, at: usize) -> Option<Context> {
    let rest = &text[text.ceil_char_boundary(at.saturating_sub(MAX_BYTES))..at];
    let mut words = WordsBefore { rest, folded: [0; 2 * MAX_BYTES], bounds: [2 * MAX_BYTES; MAX_WORDS + 1], count: 0 };
    let (mut index, mut distance) = (0, 0);
    while distance <= MAX_DISTANCE && words.has(index) {
        match words.cue(index) {
            Some(cue) if !cue.entities.is_empty() || matches!(cue.sense, Sense::Reference | Sense::Version) => {
                return Some(Context { cue, distance, is_header: false });
            }
            Some(cue) if matches!(cue.sense, Sense::Filler | Sense::Number) => {}
            _ => distance += 1,
        }
        index += 1;
    }
    None
}

/// The cue that is the very next word, as in `555-0132 (mobile)`.
pub fn after(text: &str, at: usize) -> Option<&'static Cue> {
    let rest = text[at..].trim_start_matches([' ', '(', '-']);
    let word: Vec<u8> =
        rest.chars().take_while(|letter| letter.is_alphabetic()).take(12).flat_map(fold).copied().collect();
    look_up(&word).filter(|_| !rest.get(word.len()..).is_some_and(|rest| rest.starts_with([':', '='])))
}
