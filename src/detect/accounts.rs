//! User names and sessions, in the places where logs keep them without a label.

use super::literals::looks_random;
use super::scan::Scan;
use crate::base::entity::Entity;

const MAX_NAME_BYTES: usize = 32;
const KEY: Entity = Entity::common("generic_key");
/// What stands right before a user's name in the logs of `sshd` and PAM.
const BEFORE_USER: [&str; 6] = [
    "Accepted password for ",
    "Failed password for ",
    "Accepted publickey for ",
    "nvalid user ",
    "session opened for user ",
    "session closed for user ",
];

/// Whether a user name is a role's, and so nobody's.
pub fn is_shared_account(name: &str) -> bool {
    const NAMES: &str = "root admin administrator system guest user test default public shared support service anonymous nobody \
        ubuntu debian ec2-user runner app www-data postgres invalid";
    NAMES.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(name))
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-')
}

impl Scan<'_> {
    /// It looks only a few letters ahead, which keeps the time linear.
    fn end_of_word(&self, at: usize) -> usize {
        at + self.bytes[at..].iter().take(8).take_while(|byte| byte.is_ascii_alphabetic()).count()
    }

    fn account(&mut self, start: usize, ends_well: impl Fn(&str) -> bool) -> Option<usize> {
        let length = self.bytes[start..].iter().take(MAX_NAME_BYTES + 1).take_while(|&&byte| is_in_name(byte)).count();
        let name = self.text[start..start + length].trim_end_matches('.');
        let is_name = (2..=MAX_NAME_BYTES).contains(&name.len())
            && name.starts_with(char::is_alphabetic)
            && !is_shared_account(name);
        let rest = &self.text[start + name.len()..];
        (is_name && !rest.starts_with('@') && ends_well(rest))
            .then(|| self.add(start..start + name.len(), Entity::USERNAME, 0.8))
    }

    /// `at` follows `/home/`, `Users/` or the like. A web address can look the same.
    pub(super) fn home_folder(&mut self, at: usize) -> Option<usize> {
        let path = self.text[..at]
            .trim_end_matches(['/', '\\'])
            .trim_end_matches(char::is_alphabetic)
            .trim_end_matches(['/', '\\']);
        let is_web = ["GET ", "POST ", "PUT ", "HEAD "].iter().any(|verb| path.ends_with(verb));
        let is_at_root = !path.ends_with(|c: char| c.is_alphanumeric()) && !is_web;
        let is_working_folder = path.ends_with("PWD=") || path.ends_with("HOME=");
        is_at_root.then(|| self.account(at, |rest| is_working_folder || rest.starts_with(['/', '\\'])))?
    }

    /// `at` is within a word that may end one of the phrases before a user's name.
    pub(super) fn unlabelled_account(&mut self, at: usize) -> Option<usize> {
        let word_end = self.end_of_word(at);
        if self.text[..word_end].ends_with("Users") && matches!(self.byte_before(word_end, 6), b'/' | b'\\') {
            let start = self.run(word_end, |byte| matches!(byte, b'/' | b'\\'));
            return (start > word_end).then(|| self.home_folder(start))?;
        }
        let ends_phrase = |end: &usize| {
            self.text.get(..*end).is_some_and(|before| BEFORE_USER.iter().any(|phrase| before.ends_with(phrase)))
        };
        let start = [word_end + " ".len(), word_end + " for ".len()].into_iter().find(ends_phrase)?;
        self.account(start, |rest| {
            rest.is_empty() || [" from ", " by ", "(", " port "].iter().any(|next| rest.starts_with(next))
        })
    }

    /// As in `sudo:  ann : TTY=pts/0`.
    pub(super) fn sudo_account(&mut self, at: usize) -> Option<usize> {
        self.account(self.run(at, |byte| byte == b' '), |rest| rest.starts_with(" : "))
    }

    /// As in a web server's `203.0.113.9 - ann [10/Oct/2024…`. `at` follows the address.
    pub(super) fn logged_in_account(&mut self, at: usize) -> Option<usize> {
        self.text[at..].starts_with(" - ").then(|| self.account(at + 3, |rest| rest.starts_with(" [")))?
    }

    /// The secret values of a `Cookie` or `Set-Cookie` header. `at` is within that word.
    pub(super) fn cookies(&mut self, at: usize) -> Option<usize> {
        let word_end = self.end_of_word(at);
        let (mut start, mut last_end) = (self.run(word_end, |byte| b" :=\"'".contains(&byte)), None);
        while start > word_end {
            let equals = self.run(start, is_in_name);
            if equals == start || self.byte(equals) != b'=' {
                break;
            }
            let end = self.run(equals + 1, |byte| byte.is_ascii_graphic() && !b";\",\\".contains(&byte));
            let (name, value) = (self.text[start..equals].to_ascii_lowercase(), &self.text[equals + 1..end]);
            let is_telling = ["sess", "sid", "token", "auth"].iter().any(|part| name.contains(part));
            if is_telling && value.len() >= 6 || value.len() >= 16 && looks_random(value) {
                self.add(equals + 1..end, KEY, 0.8);
            }
            last_end = Some(end);
            if self.byte(end) != b';' {
                break;
            }
            start = self.run(end + 1, |byte| byte == b' ');
        }
        last_end
    }
}
