use crate::yaml::{Document, Node, Reporter};
pub const BLUEPRINTS: &[(&str, &str)] = &[];
pub fn is_gretel(_: &Node) -> bool {
    false
}
pub fn convert(_: &Document, _: &mut Reporter) -> Option<String> {
    None
}
pub fn advice_for_name(_: &str) -> Option<&'static str> {
    None
}
