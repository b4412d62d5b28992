//! What is anchored by fixed text rather than by digits: URLs, secrets and user names.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::scan::Scan;
use crate::base::entity::{Entity, Kind};
use crate::base::value::is_placeholder;

#[derive(Clone, Copy)]
enum Trigger {
    Scheme,
    Www,
    Pem,
    Home,
    Sudo,
    Cookie,
    /// The start of a token of this entity.
    Prefix(Entity),
    /// Part of a word that may announce a secret or a user name. The cue tables decide.
    Label,
}

const fn prefix(entity: &str) -> Trigger {
    Trigger::Prefix(Entity::common(entity))
}

/// With more than 64 texts, a searcher gives up its vector instructions.
const TRIGGERS: [(Trigger, &[&str]); 17] = [
    (Trigger::Scheme, &["://"]),
    (Trigger::Www, &["www."]),
    (Trigger::Pem, &["-----BEGIN "]),
    (Trigger::Home, &["/home/"]),
    (Trigger::Sudo, &["sudo: "]),
    (Trigger::Cookie, &["ookie"]),
    (prefix("jwt"), &["eyJ"]),
    (prefix("aws_access_key"), &["AKIA", "ASIA"]),
    (prefix("github_token"), &["ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-"]),
    (prefix("google_data"), &["AIza", "ya29."]),
    (prefix("slack_secrets"), &["xox"]),
    (prefix("stripe_api_key"), &["sk_live_", "sk_test_", "pk_live_", "rk_live_"]),
    (prefix("sendgrid_credentials"), &["SG."]),
    (prefix("square_api_key"), &["sq0"]),
    (prefix("facebook_data"), &["EAAC"]),
    (prefix("generic_key"), &["sk-", "npm_", "hf_"]),
    (
        Trigger::Label,
        &[
            "assw",
            "ASSW",
            "pwd",
            "PWD",
            "Pwd",
            "assphrase",
            "asscode",
            "ennwort",
            "e passe",
            "ontrase",
            "enha",
            "oken",
            "OKEN",
            "ecret",
            "ECRET",
            "key",
            "Key",
            "KEY",
            "earer",
            "onid",
            "onId",
            "on_id",
            "ONID",
            "SSID",
            "uthorization",
            "user",
            "User",
            "USER",
            "ogin",
            "andle",
            "creen name",
            "utzername",
            "suario",
            "SWIFT",
            "wift",
            "BIC",
        ],
    ),
];

/// With the trigger of each of its texts.
type Searcher = (AhoCorasick, Vec<Trigger>);

/// A searcher filters by as many bytes as its shortest text has, up to four. Three let far more false
/// starts through, so the few texts that are so short have a searcher of their own.
static SEARCHERS: LazyLock<Option<[Searcher; 2]>> = LazyLock::new(|| {
    let searcher = |is_short: bool| {
        let pairs = TRIGGERS.iter().flat_map(|(trigger, texts)| texts.iter().map(move |text| (*text, *trigger)));
        let (texts, triggers): (Vec<_>, _) = pairs.filter(|(text, _)| (text.len() < 4) == is_short).unzip();
        let built =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::DFA)).build(texts);
        Some((built.ok()?, triggers))
    };
    Some([searcher(true)?, searcher(false)?])
});

pub fn find(scan: &mut Scan) {
    // A short word or a figure holds none of these, and the searcher is slow on short texts.
    let is_bare = |class: fn(&u8) -> bool| scan.bytes.iter().all(class);
    if scan.bytes.len() < 20 && (is_bare(u8::is_ascii_alphanumeric) || is_bare(|byte| *byte < b'A')) {
        return;
    }
    let (Some(searchers), bytes) = (&*SEARCHERS, scan.bytes) else { return };
    let search = |which: usize, from: usize| searchers[which].0.find(aho_corasick::Input::new(bytes).range(from..));
    let (mut hits, mut cookies_end) = ([search(0, 0), search(1, 0)], 0);
    while let Some((which, hit)) =
        (0..2).filter_map(|which| Some((which, hits[which]?))).min_by_key(|(_, hit)| hit.start())
    {
        let end = match searchers[which].1[hit.pattern()] {
            Trigger::Scheme => scan.url_with_scheme(hit.start()),
            Trigger::Www => scan.url(hit.start(), hit.end()),
            Trigger::Pem => scan.private_key(hit.start()),
            Trigger::Prefix(entity) => scan.prefixed_token(hit.start(), entity),
            Trigger::Home => scan.home_folder(hit.end()),
            Trigger::Sudo => scan.sudo_account(hit.end()),
            // A header's cookies are gone through once, and then searched like any text.
            Trigger::Cookie if hit.start() < cookies_end => None,
            Trigger::Cookie => match scan.cookies(hit.end()) {
                Some(end) => {
                    cookies_end = end;
                    None
                }
                None => scan.labelled(hit.end()),
            },
            Trigger::Label => scan.unlabelled_account(hit.end()).or_else(|| scan.labelled(hit.end())),
        };
        let done = end.unwrap_or(hit.end()).max(hit.end());
        for (which, next) in
            hits.iter_mut().enumerate().filter(|(_, next)| next.is_some_and(|next| next.start() < done))
        {
            *next = search(which, done);
        }
    }
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// Whether a text is more like a key than like a word or a sentence.
pub fn looks_random(text: &str) -> bool {
    let capitals = text.bytes().skip(1).filter(u8::is_ascii_uppercase).count();
    !text.contains(' ')
        && (text.bytes().any(|byte| byte.is_ascii_digit())
            || capitals >= 3 && capitals < text.len() - 1 && !text.contains('_'))
}

/// The shell's `PWD=/home/ann`, and not `MYSQL_PWD=/x` or `UID=sa;PWD=/xK9q2`.
fn is_working_directory(up_to_label: &str, value: &str) -> bool {
    up_to_label.strip_suffix("PWD").is_some_and(|before| !before.ends_with(['_', ';']))
        && value.strip_prefix('/').and_then(|path| path.split('/').next()).is_some_and(|top| !looks_random(top))
}

impl Scan<'_> {
    fn url_with_scheme(&mut self, colon: usize) -> Option<usize> {
        let start = self.text[..colon].trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
        let is_web =
            ["http", "https", "ftp"].iter().any(|scheme| scheme.eq_ignore_ascii_case(&self.text[start..colon]));
        if is_web && self.search.wants(Entity::URL) {
            return self.url(start, colon + 3);
        }
        // As in `postgres://ann:secret@host`.
        let user_end = self.run(colon + 3, is_token_byte);
        let end = self.run(user_end, |byte| byte.is_ascii_graphic() && !matches!(byte, b'@' | b'/'));
        (self.byte(user_end) == b':' && self.byte(end) == b'@' && end > user_end + 1)
            .then(|| self.add(user_end + 1..end, Entity::common("password"), 0.9))
    }

    fn url(&mut self, start: usize, host: usize) -> Option<usize> {
        if !self.search.wants(Entity::URL) || self.byte_before(start, 1).is_ascii_alphanumeric() {
            return None;
        }
        let rest = &self.text[host..];
        let ends_url = |c: char| c.is_whitespace() || "\"<>\\`|".contains(c) || !c.is_ascii() && !c.is_alphanumeric();
        let mut tail = &rest[..rest.find(ends_url).unwrap_or(rest.len())];
        let opens = tail.contains('(');
        tail = tail.trim_end_matches(|c| ".,;:!?'*]}".contains(c) || c == ')' && !opens);
        (tail.len() >= 3).then(|| self.add(start..host + tail.len(), Entity::URL, 0.8))
    }

    fn private_key(&mut self, start: usize) -> Option<usize> {
        let rest = &self.text[start + "-----BEGIN ".len()..];
        let (label, body) =
            rest.split_once("-----").filter(|(label, _)| label.len() < 40 && label.contains("PRIVATE KEY"))?;
        let body_start = self.text.len() - body.len();
        // A key that is cut short is still a secret.
        let base64_end = self.run(body_start, |byte| byte.is_ascii_alphanumeric() || b"+/=\r\n\\".contains(&byte));
        let closing = format!("-----END {label}-----");
        let end =
            body.split("-----BEGIN ").next()?.find(&closing).map_or(base64_end, |at| body_start + at + closing.len());
        Some(self.add(start..end, Entity::common("private_key"), 1.0))
    }

    fn prefixed_token(&mut self, start: usize, entity: Entity) -> Option<usize> {
        if self.byte_before(start, 1).is_ascii_alphanumeric() || self.byte_before(start, 1) == b'-' {
            return None;
        }
        let end = self.run(start, is_token_byte);
        let token = self.text[start..end].trim_end_matches('.');
        let is_whole = match entity.spec().name {
            "jwt" => token.matches('.').count() >= 2 || token.contains(".eyJ"),
            "aws_access_key" => {
                token.len() == 20 && token.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
            }
            "generic_key" | "sendgrid_credentials" | "slack_secrets" => {
                looks_random(token) && token.split(['-', '_']).any(|part| part.len() >= 7)
            }
            _ => true,
        };
        // What is no token is passed over whole, which keeps the time linear.
        Some(if is_whole && token.len() >= 20 { self.add(start..start + token.len(), entity, 0.95) } else { end })
    }

    /// The value after a label such as `password:`, `api_key=` or "username is".
    fn labelled(&mut self, within_label: usize) -> Option<usize> {
        const MAX_LABEL_BYTES: usize = 16;
        let window = &self.bytes[within_label..self.bytes.len().min(within_label + MAX_LABEL_BYTES)];
        let mut at = within_label
            + window.iter().take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'_' || !byte.is_ascii()).count();
        at += [" name", " code", "/BIC"]
            .iter()
            .find(|word| self.bytes[at..].starts_with(word.as_bytes()))
            .map_or(0, |word| word.len());
        let gap_end = self.run(at, |byte| b" \t:=>\"'*`".contains(&byte));
        let is_assigned = self.bytes[at..gap_end].iter().any(|byte| b":=>".contains(byte));
        let verb = ["is ", "is: ", "was ", "to ", "Bearer ", "Basic "]
            .iter()
            .find(|verb| self.bytes[gap_end..].starts_with(verb.as_bytes()));
        let start = self.run(gap_end + verb.map_or(0, |verb| verb.len()), |byte| b" \"'`".contains(&byte));
        if gap_end == at || !self.byte(start).is_ascii_graphic() && !is_assigned {
            return None;
        }
        let context = self.context(gap_end).filter(|context| context.distance == 0 && !context.is_header)?;
        let is_labelled = |(entity, _): &&(Entity, bool)| {
            matches!(entity.kind(), Kind::Password | Kind::Token | Kind::Username) || entity.spec().name == "swift_code"
        };
        let &(entity, is_strong) = context.cue.entities.iter().find(is_labelled)?;

        let quote = Some(self.byte_before(start, 1)).filter(|byte| b"\"'`".contains(byte));
        let stops: &[u8] = if entity.kind() == Kind::Password && !self.bytes[at..gap_end].contains(&b'=') {
            b"\"<"
        } else {
            b"\"<&,;|"
        };
        let end = self.run(start, |byte| {
            quote.map_or(!byte.is_ascii_whitespace() && !stops.contains(&byte), |quote| byte != quote && byte != b'\n')
        });
        let value = &self.text[start..end];
        let value = if quote.is_some() { value } else { value.trim_end_matches(['.', ',', ')', ';', '\'', '}', ']']) };
        let has_letter = value.contains(char::is_alphabetic);
        let is_unlike_a_word =
            value.contains(|c: char| !c.is_alphabetic() && !matches!(c, '-' | '\'' | '?' | ':' | '/'));
        let is_nothing = is_placeholder(value)
            || matches!(value, "true" | "false")
            || is_working_directory(&self.text[..at], value)
            || value.starts_with(['<', '{', '[', '$', '*']) && !looks_random(value);
        let holds = match entity.kind() {
            _ if is_nothing => false,
            Kind::Password => {
                value.len() >= 3 && (is_assigned || quote.is_some() || is_unlike_a_word && value.len() >= 5)
            }
            Kind::Token => {
                value.len() >= if is_strong && is_assigned { 8 } else { 16 }
                    && (looks_random(value) || is_strong && is_assigned && !value.contains(' '))
            }
            Kind::Username if value.contains(['@', ' ', '/', '=']) || !has_letter || value.len() < 3 => false,
            Kind::Username => {
                is_assigned && (is_strong || self.bytes[at..gap_end].contains(&b'='))
                    || is_unlike_a_word && !value.ends_with('!')
                    || is_strong && quote.is_some()
            }
            _ => entity.has_shape(value.as_bytes()),
        };
        let found_end = holds.then(|| self.add(start..start + value.len(), entity, 0.8));
        // A short value is searched again if it was turned down, or if its prefix may say whose token it is.
        found_end.filter(|_| entity.kind() != Kind::Token).or((end - start > 256).then_some(end))
    }
}
