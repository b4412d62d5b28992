//! IPv6 and MAC addresses.

use std::net::Ipv6Addr;
use std::ops::Range;

use super::scan::Scan;
use crate::base::entity::Entity;

pub const MAC: Entity = Entity::common("mac_address");
const MAX_ADDRESS_BYTES: usize = 45;

pub fn is_mac(text: &str) -> bool {
    let has_groups = |count, length, joint| {
        text.len() + 1 == count * (length + 1)
            && text
                .split(joint)
                .all(|group: &str| group.len() == length && group.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    has_groups(6, 2, ':')
        || has_groups(6, 2, '-')
        || has_groups(3, 4, '.') && text.contains(|c: char| c.is_ascii_alphabetic())
}

impl Scan<'_> {
    /// An address in hex, of which `word` is the first group with a digit.
    #[inline]
    pub(super) fn colon_address(&mut self, word: &Range<usize>) -> Option<usize> {
        if matches!(word.len(), 14 | 17) && is_mac(&self.text[word.clone()]) && !self.is_disowned(word.start) {
            return Some(self.add(word.clone(), MAC, 0.8));
        }
        let touches_colon = self.byte(word.end) == b':' || self.byte_before(word.start, 1) == b':';
        if !touches_colon || word.len() > 4 || !self.bytes[word.clone()].iter().all(u8::is_ascii_hexdigit) {
            return None;
        }
        let range = self.hex_groups(word)?;
        let text = &self.text[range.clone()];
        if is_mac(text) {
            return Some(self.add(range, MAC, 0.9));
        }
        if !text.contains("::") && text.bytes().filter(|&byte| byte == b':').count() < 6 {
            return None;
        }
        // An address is followed by its port in Java's logs.
        let without_port =
            text.rsplit_once(':').filter(|(address, _)| !address.contains("::")).map(|(address, _)| address);
        let address = [Some(text), without_port].into_iter().flatten().find(|text| text.parse::<Ipv6Addr>().is_ok());
        if let Some(address) = address.filter(|address| is_more_than_a_slice(address)) {
            self.add(range.start..range.start + address.len(), Entity::IP, 0.9);
        }
        // Neither the port nor anything within a malformed address is tried again.
        Some(range.end)
    }

    /// The whole run of hex groups and colons around `word`.
    fn hex_groups(&self, word: &Range<usize>) -> Option<Range<usize>> {
        let mut start = word.start;
        while self.byte_before(start, 1) == b':' && word.start - start < MAX_ADDRESS_BYTES {
            let colons = if self.byte_before(start, 2) == b':' { 2 } else { 1 };
            let group =
                self.bytes[..start - colons].iter().rev().take(5).take_while(|byte| byte.is_ascii_alphanumeric());
            let length = group.clone().count();
            if (1..=4).contains(&length) && group.clone().all(u8::is_ascii_hexdigit) {
                start -= colons + length;
            } else {
                start -= if length == 0 && colons == 2 { 2 } else { 0 };
                break;
            }
        }
        let window = &self.bytes[word.end..self.bytes.len().min(word.end + 2 * MAX_ADDRESS_BYTES)];
        let mut end =
            word.end + window.iter().take_while(|byte| byte.is_ascii_hexdigit() || matches!(byte, b':' | b'.')).count();
        if self.byte(end).is_ascii_alphanumeric() {
            end = word.start + self.text[word.start..end].rfind([':', '.'])?;
        }
        let text = self.text[start..end].trim_end_matches('.');
        Some(start..start + text.len() - usize::from(text.ends_with(':') && !text.ends_with("::")))
    }
}

/// Python's `a[1::2]` and the loopback `::1` parse as addresses, but name nobody.
fn is_more_than_a_slice(address: &str) -> bool {
    let groups = || address.split(':').filter(|group| !group.is_empty());
    groups().count() >= 3 || groups().count() == 2 && groups().any(|group| group.len() >= 4)
}
