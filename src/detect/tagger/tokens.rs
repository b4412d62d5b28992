//! Cuts a text into runs of letters and of digits, and looks each word up once.

use std::sync::OnceLock;

use super::network::look_up;

/// Before the first token; one more stands after the last.
pub const EDGE_TOKENS: usize = 3;

/// The model takes these as numbers. A run of `n` digits is `DIGITS + min(n, 8) - 1`.
pub struct Shape;

impl Shape {
    pub const EDGE: u32 = 0;
    pub const LOWER: u32 = 1;
    pub const LETTER: u32 = 2;
    pub const CAMEL: u32 = 3;
    pub const TITLE: u32 = 4;
    pub const UPPER: u32 = 5;
    pub const INITIAL: u32 = 6;
    pub const MIXED: u32 = 7;
    pub const DIGITS: u32 = 8;
}

/// What the lexicon says that a word does. One that it lacks is like a name.
pub struct Role;

impl Role {
    pub const NAMELIKE: u32 = 0;
    pub const PLAIN: u32 = 1;
    pub const STOP: u32 = 2;
    pub const ORGANISATION: u32 = 3;
    pub const CUE: u32 = 4;
    pub const TITLE: u32 = 5;
    pub const STREET: u32 = 6;
}

#[derive(Clone, Copy)]
pub struct Token {
    pub start: u32,
    pub end: u32,
    /// The last three marks before it, a byte each, and then one bit for any space.
    pub gap: u32,
    pub shape: u32,
    /// FNV-1a of the word in lower case, and its first three and last four bytes.
    pub hash: u32,
    pub head: u32,
    pub tail: u32,
    pub entry: u32,
}

const EDGE: Token =
    Token { start: 0, end: 0, gap: 0, shape: Shape::EDGE, hash: 0, head: 0, tail: 0, entry: Role::PLAIN };

impl Token {
    #[inline(always)]
    pub fn role(&self) -> u32 {
        self.entry & 7
    }

    #[inline(always)]
    pub fn is_capitalised(&self) -> bool {
        (Shape::TITLE..=Shape::MIXED).contains(&self.shape)
    }
}

/// What the Unicode tables say of a character.
#[derive(Clone, Copy)]
struct Letter {
    is_alphabetic: bool,
    is_upper: bool,
    /// Unless it takes several characters.
    lower: Option<char>,
}

impl Letter {
    /// Searching those tables would take most of the time for other scripts, so each block is looked up once.
    #[inline]
    fn of(character: char) -> Self {
        static BLOCKS: [OnceLock<Box<[Letter; 256]>>; 256] = [const { OnceLock::new() }; 256];
        let look_up = |character: char| Self {
            is_alphabetic: character.is_alphabetic(),
            is_upper: character.is_uppercase(),
            lower: character.to_lowercase().next().filter(|_| character.to_lowercase().len() == 1),
        };
        let code = u32::from(character);
        let block =
            || Box::new(std::array::from_fn(|low| look_up(char::from_u32(code & !0xff | low as u32).unwrap_or(' '))));
        BLOCKS
            .get(code as usize >> 8)
            .map_or_else(|| look_up(character), |known| known.get_or_init(block)[code as usize & 0xff])
    }
}

/// A word as it is being read.
struct Word {
    hash: u32,
    head: u32,
    tail: u32,
    bytes: usize,
    letters: usize,
    capitals: usize,
}

impl Word {
    #[inline(always)]
    fn push(&mut self, byte: u8) {
        self.hash = (self.hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        self.tail = self.tail << 8 | u32::from(byte);
        self.head = if self.bytes < 3 { self.tail } else { self.head };
        self.bytes += 1;
    }

    /// Returns the word at `start`, and where it ends.
    #[inline(always)]
    fn read(text: &str, start: usize) -> (Self, usize) {
        let (mut word, mut at) =
            (Self { hash: 0x811c_9dc5, head: 0, tail: 0, bytes: 0, letters: 0, capitals: 0 }, start);
        while let Some(&byte) = text.as_bytes().get(at) {
            if byte.is_ascii_alphabetic() {
                word.push(byte | 0x20);
                (word.capitals, at) = (word.capitals + usize::from(byte < b'a'), at + 1);
            } else if !byte.is_ascii()
                && let Some(character) = text[at..].chars().next()
                && let letter = Letter::of(character)
                && (letter.is_alphabetic || ('\u{300}'..'\u{370}').contains(&character))
            {
                let mut push = |lower: char| lower.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| word.push(byte));
                match letter.lower {
                    Some(lower) => push(lower),
                    None => character.to_lowercase().for_each(push),
                }
                (word.capitals, at) = (word.capitals + usize::from(letter.is_upper), at + character.len_utf8());
            } else {
                break;
            }
            word.letters += 1;
        }
        (word, at)
    }

    #[inline(always)]
    fn shape(&self, starts_with_capital: bool) -> u32 {
        match (starts_with_capital, self.capitals, self.letters) {
            (false, _, 1) => Shape::LETTER,
            (false, 0, _) => Shape::LOWER,
            (false, ..) => Shape::CAMEL,
            (true, _, 1) => Shape::INITIAL,
            (true, 1, _) => Shape::TITLE,
            (true, capitals, letters) if capitals == letters => Shape::UPPER,
            (true, ..) => Shape::MIXED,
        }
    }
}

pub fn hash(word: &str) -> u32 {
    Word::read(word, 0).0.hash
}

pub fn read(text: &str, tokens: &mut Vec<Token>) {
    tokens.clear();
    tokens.extend([EDGE; EDGE_TOKENS]);
    let (mut at, mut gap) = (0, 1);
    while let Some(&byte) = text.as_bytes().get(at) {
        let first = if byte.is_ascii() { char::from(byte) } else { text[at..].chars().next().unwrap_or(' ') };
        let start = at as u32;
        if matches!(first, ' ' | '\r' | '\u{a0}') {
            (gap, at) = (gap | 1, at + first.len_utf8());
        } else if first.is_ascii_alphabetic() || !first.is_ascii() && Letter::of(first).is_alphabetic {
            let (word, end) = Word::read(text, at);
            let Word { hash, head, tail, .. } = word;
            tokens.push(Token {
                start,
                end: end as u32,
                gap,
                shape: word.shape(first.is_uppercase()),
                hash,
                head,
                tail,
                entry: look_up(hash),
            });
            (gap, at) = (0, end);
        } else if first.is_ascii_digit() {
            let digits = text.as_bytes()[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            tokens.push(Token {
                start,
                end: start + digits as u32,
                gap,
                shape: Shape::DIGITS + digits.min(8) as u32 - 1,
                ..EDGE
            });
            (gap, at) = (0, at + digits);
        } else {
            let mark = match first {
                '‘' | '’' => u32::from(b'\''),
                '“' | '”' => u32::from(b'"'),
                other => u32::from(other).min(127),
            };
            (gap, at) = (((gap >> 1 << 8 | mark) & 0xff_ffff) << 1 | gap & 1, at + first.len_utf8());
        }
    }
    tokens.extend([Token { start: at as u32, end: at as u32, gap, ..EDGE }, EDGE, EDGE, EDGE]);
}
