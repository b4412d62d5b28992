//! Keeps keys and column names apart when they change.

use foldhash::HashMap;

/// The names in use within one object or table.
#[derive(Default)]
pub struct UniqueNames {
    /// For each, the last number that was tried after it.
    taken: HashMap<String, u32>,
}

impl UniqueNames {
    pub fn among(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { taken: names.into_iter().map(|name| (name.into(), 1)).collect() }
    }

    /// Takes `name`, or if it is in use, the first free one of `name_2`, `name_3` and so on.
    pub fn claim(&mut self, name: &str) -> String {
        let mut free = name.to_owned();
        while self.taken.contains_key(&free) {
            let number = self.taken.entry(name.to_owned()).or_insert(1);
            *number += 1;
            free = format!("{name}_{number}");
        }
        self.taken.insert(free.clone(), 1);
        free
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claimed_name_never_equals_another() {
        let mut names = UniqueNames::among(["a", "a_3"]);
        assert_eq!(["a", "a", "b", "b"].map(|name| names.claim(name)), ["a_2", "a_4", "b", "b_2"]);
    }
}
