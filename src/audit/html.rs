//! Reports as one HTML file that needs no network and runs no script.

use std::fmt::{Display, Write};

use super::risk::Risk;
use super::scan::Scan;

/// The most columns of the heat map. The table below it has every entity.
const HEAT_COLUMNS: usize = 14;

/// Text, made safe for any place in a page.
pub fn escaped(text: impl Display) -> String {
    text.to_string()
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}

pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(|group| String::from_utf8_lossy(group)).collect::<Vec<_>>().join(",")
}

/// Never 0% for some, nor 100% for nearly all.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        some if some > 0.0 && some < 0.1 => "<0.1%".into(),
        most if most > 99.0 && most < 100.0 => ">99%".into(),
        few if few > 0.0 && few < 10.0 => format!("{few:.1}%"),
        other => format!("{other:.0}%"),
    }
}

/// A page in the making. Every method takes plain text, and escapes it.
pub struct Page(String);

pub enum Cell {
    Name(String),
    Text(String),
    Number(String),
    /// A share, as a shade or as a bar.
    Heat(Option<f64>),
    Bar(f64),
}

impl Page {
    /// A page with `refresh_seconds` loads itself again.
    pub fn new(title: &str, subtitle: &str, refresh_seconds: Option<u32>) -> Self {
        let refresh = refresh_seconds
            .map(|seconds| format!("<meta http-equiv=\"refresh\" content=\"{seconds}\">"))
            .unwrap_or_default();
        let (title, subtitle, style) = (escaped(title), escaped(subtitle), include_str!("report.css"));
        Self(format!(
            "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">{refresh}\
             <title>{title}</title><style>{style}</style></head>\n<body><h1>{title}</h1><p>{subtitle}</p>\n"
        ))
    }

    pub fn figures(&mut self, figures: &[(String, &str)]) {
        let boxes: String = figures
            .iter()
            .map(|(figure, label)| format!("<div><b>{}</b>{}</div>", escaped(figure), escaped(label)))
            .collect();
        let _ = writeln!(self.0, "<div class=\"figures\">{boxes}</div>");
    }

    pub fn section(&mut self, heading: &str, note: &str) {
        let _ = writeln!(self.0, "<h2>{}</h2><p>{}</p>", escaped(heading), escaped(note));
    }

    /// A heading that ends in `#` stands over numbers.
    pub fn table(&mut self, headings: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) {
        let rows: Vec<_> = rows.into_iter().collect();
        let class =
            if rows.iter().flatten().any(|cell| matches!(cell, Cell::Heat(_))) { " class=\"heat\"" } else { "" };
        let heading = |text: &&str| {
            format!(
                "<th{}>{}</th>",
                if text.ends_with('#') { " class=\"number\"" } else { "" },
                escaped(text.trim_end_matches('#'))
            )
        };
        let _ = write!(
            self.0,
            "<div class=\"wide\"><table{class}><thead><tr>{}</tr></thead><tbody>",
            headings.iter().map(heading).collect::<String>()
        );
        let cell = |cell: Cell| match cell {
            Cell::Name(name) => format!("<th>{}</th>", escaped(name)),
            Cell::Text(text) => format!("<td>{}</td>", escaped(text)),
            Cell::Number(number) => format!("<td class=\"number\">{}</td>", escaped(number)),
            Cell::Heat(None) => "<td></td>".into(),
            Cell::Heat(Some(share)) => {
                let (depth, ink) = (0.12 + 0.88 * share.sqrt(), if share > 0.6 { "#fff" } else { "inherit" });
                format!(
                    "<td style=\"background:rgba(180,50,31,{depth:.2});color:{ink}\">{}</td>",
                    escaped(percent(share))
                )
            }
            Cell::Bar(share) => {
                format!("<td style=\"width:45%\"><div class=\"bar\" style=\"width:{:.1}%\"></div></td>", 100.0 * share)
            }
        };
        rows.into_iter()
            .for_each(|row| _ = writeln!(self.0, "<tr>{}</tr>", row.into_iter().map(cell).collect::<String>()));
        self.0.push_str("</tbody></table></div>\n");
    }

    /// Bars from left to right, in `slots` places, of which the last are filled.
    pub fn chart(&mut self, values: &[u64], slots: usize) {
        let highest = values.iter().copied().max().unwrap_or(0).max(1) as f64;
        let bar = |(index, &value): (usize, &u64)| {
            let height = 100.0 * value as f64 / highest;
            format!(
                "<rect x=\"{}\" y=\"{:.1}\" width=\"0.8\" height=\"{height:.1}\"/>",
                slots.saturating_sub(values.len()) + index,
                100.0 - height
            )
        };
        let bars: String = values.iter().enumerate().map(bar).collect();
        let _ = writeln!(
            self.0,
            "<svg viewBox=\"0 0 {slots} 100\" preserveAspectRatio=\"none\" fill=\"#1d7a46\" role=\"img\">{bars}</svg>"
        );
    }

    pub fn finish(self) -> String {
        self.0 + "</body></html>\n"
    }
}

pub fn scan(scan: &Scan, input: &str) -> String {
    let personal: Vec<_> = scan.fields.iter().filter(|field| !field.entities.is_empty()).collect();
    let mut page = Page::new(
        "Personal data",
        &format!("{input}{}", if scan.is_sample { ", from the first records of each object" } else { "" }),
        None,
    );
    let fields = format!("{} of {}", personal.len(), scan.fields.len());
    page.figures(&[
        (grouped(scan.objects), "objects"),
        (grouped(scan.records), "records"),
        (grouped(scan.findings), "findings"),
        (fields, "fields with findings"),
    ]);
    if !scan.failed.is_empty() {
        page.section("Not scanned", "Nothing is known about these objects.");
        page.table(
            &["Object", "Cause"],
            scan.failed.iter().map(|failed| vec![Cell::Name(failed.object.clone()), Cell::Text(failed.cause.clone())]),
        );
    }
    if personal.is_empty() {
        page.section("Nothing was found", "Detection in free text is never perfect.");
        return page.finish();
    }
    let mut entities: Vec<_> = scan.entities.iter().collect();
    entities.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    entities.truncate(HEAT_COLUMNS);
    let headings: Vec<_> =
        std::iter::once("Field".into()).chain(entities.iter().map(|(name, _)| name.replace('_', " "))).collect();
    let shades = |field: &&super::scan::Field| {
        let shade = |(name, _): &(&String, _)| {
            Cell::Heat(field.entities.iter().find(|found| found.entity == **name).map(|found| found.share))
        };
        std::iter::once(Cell::Name(field.field.clone())).chain(entities.iter().map(shade)).collect()
    };
    page.section("Where it is", "The share of each field's values that hold each entity.");
    page.table(&headings.iter().map(String::as_str).collect::<Vec<_>>(), personal.iter().map(shades));
    page.section("Counts", "");
    let rows = personal.iter().flat_map(|field| field.entities.iter().map(move |found| (field, found)));
    let row = |(field, found): (&&super::scan::Field, &super::scan::Found)| {
        vec![
            Cell::Name(field.field.clone()),
            Cell::Text(found.entity.replace('_', " ")),
            Cell::Number(grouped(found.findings)),
            Cell::Number(percent(found.share)),
            Cell::Text(found.why()),
        ]
    };
    page.table(&["Field", "Entity", "Findings#", "Of values#", "Why"], rows.map(row));
    page.finish()
}

pub fn risk(risk: &Risk, input: &str) -> String {
    let mut page =
        Page::new("Re-identification risk", &format!("{input}, by {}", risk.quasi_identifiers.join(", ")), None);
    let l = risk.l.map(|l| (grouped(l), "l-diversity: fewest sensitive values in a group"));
    let figures = [
        Some((grouped(risk.k), "k-anonymity: the smallest group")),
        l,
        Some((percent(risk.unique_share), "of records are unique")),
        Some((grouped(risk.records), "records")),
    ];
    page.figures(&figures.into_iter().flatten().collect::<Vec<_>>());
    page.section("Group sizes", "A record hides among those that share all its quasi-identifiers.");
    let most = risk.group_sizes.iter().map(|band| band.records).max().unwrap_or(1) as f64;
    let band = |band: &super::risk::Band| {
        vec![
            Cell::Text(band.label()),
            Cell::Number(grouped(band.groups)),
            Cell::Number(grouped(band.records)),
            Cell::Bar(band.records as f64 / most),
        ]
    };
    page.table(&["Size", "Groups#", "Records#", ""], risk.group_sizes.iter().map(band));
    page.section("Without one column", "The most helpful to remove comes first.");
    let row = |left: &super::risk::Without| {
        vec![
            Cell::Name(left.column.clone()),
            Cell::Number(grouped(left.k)),
            Cell::Number(grouped(left.unique_records)),
            Cell::Number(grouped(left.groups)),
        ]
    };
    page.table(&["Column", "k#", "Unique records#", "Groups#"], risk.without.iter().map(row));
    page.finish()
}
