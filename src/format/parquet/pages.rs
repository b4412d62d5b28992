//! Rewrites a column of text page by page, where every value gets new text by itself.
//!
//! No value turns null, so levels are copied unread, and a dictionary's entries are edited once each.
//! The dictionary is made anew: with the old indexes, equal results would still show which
//! originals were equal.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use bytes::Bytes;
use foldhash::HashMap;
use parquet::basic::{Compression, Encoding, EncodingMask};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::{Encoded, WRITING, Window, column, corrupt, hybrid};
use crate::base::fault::Fault;
use crate::codec::Codec;
use crate::format::{Editor, FieldId};

const UNUSED: u32 = u32::MAX;
/// A whole hash, with its length.
const TYPICAL_RESULT_BYTES: usize = 68;

/// Takes the value that plainly encoded bytes start with.
#[inline]
fn take_value<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (value, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *bytes = rest;
    Some(value)
}

/// Where each value of a dictionary page lies.
pub fn entries(mut page: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || take_value(&mut page))
}

/// The same as text, or as nothing where a value is none.
fn texts(page: &[u8]) -> impl Iterator<Item = Option<&str>> {
    // Lengths below 128 are valid text too, so most pages need one check rather than one for each value.
    let (whole, mut end) = (simdutf8::basic::from_utf8(page).ok(), 0);
    entries(page).map(move |value| {
        end += 4 + value.len();
        whole.and_then(|whole| whole.get(end - value.len()..end)).or_else(|| simdutf8::basic::from_utf8(value).ok())
    })
}

/// Hashes do not shrink, and trying costs as much as making them. So a page whose start does not is stored as one literal.
fn snappy(mut page: Vec<u8>) -> Option<Vec<u8>> {
    const TRIED_BYTES: usize = 16 << 10;
    const LONG_LITERAL: u8 = 63 << 2;
    let mut encoder = snap::raw::Encoder::new();
    if page.len() < 4 * TRIED_BYTES || encoder.compress_vec(&page[..TRIED_BYTES]).ok()?.len() < TRIED_BYTES * 95 / 100 {
        return encoder.compress_vec(&page).ok();
    }
    let mut header = Vec::new();
    hybrid::push_varint(page.len(), &mut header);
    header.extend([LONG_LITERAL].into_iter().chain((page.len() as u32 - 1).to_le_bytes()));
    page.splice(..0, header);
    Some(page)
}

fn compress(compression: Compression, page: Vec<u8>) -> Option<Vec<u8>> {
    match compression {
        Compression::UNCOMPRESSED => Some(page),
        Compression::SNAPPY => snappy(page),
        Compression::GZIP(_) => Codec::Gzip.compress(&page).ok(),
        Compression::ZSTD(_) => Codec::Zstd.compress(&page).ok(),
        _ => None,
    }
}

struct Rewriter<'a> {
    editor: &'a mut dyn Editor,
    field: FieldId,
    descriptor: &'a ColumnDescPtr,
    compression: Compression,
    /// Not if nearly every value has an entry of its own.
    keeps_dictionary: bool,
    /// Each old entry, with the index of its result once a row has used it, and whether that is a change.
    old_entries: Vec<(&'a str, u32, bool)>,
    /// The new dictionary page, and by the hash of each of its entries, the entry's index and place.
    dictionary: Vec<u8>,
    known: HashMap<u64, (u32, usize)>,
    entry_count: u32,
    edited: u64,
    /// Where each result in hand starts.
    starts: Vec<usize>,
    numbers: Vec<u32>,
}

/// Gives nothing for a chunk that is in any way unusual or damaged. The general path then takes it.
pub(super) fn rewrite(
    window: &Window,
    chunk: &ColumnChunkMetaData,
    rows: usize,
    descriptor: &ColumnDescPtr,
    (editor, field): (&mut dyn Editor, FieldId),
) -> Result<Option<Encoded>, Fault> {
    // Pages of indexes are small, and are read ahead to be counted. The others pass through the cache one by one.
    let (mut later, mut pages) = (column::pages(window, chunk, rows)?, VecDeque::<Page>::new());
    while pages.back().is_none_or(|page| page.is_dictionary_page() || page.encoding() != Encoding::PLAIN) {
        match later.next() {
            Some(Ok(page)) => pages.push_back(page),
            Some(Err(_)) => return Ok(None),
            None => break,
        }
    }
    let first = pages.pop_front_if(|page| matches!(page, Page::DictionaryPage { .. }));
    let old_entries = first.iter().flat_map(|page| texts(page.buffer())).map(|old| Some((old?, UNUSED, false)));
    let Some(old_entries) = old_entries.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let indexed = pages.iter().filter(|page| page.encoding() != Encoding::PLAIN).map(|page| page.num_values() as usize);
    let keeps_dictionary = first.is_some() && 10 * old_entries.len() < 9 * indexed.sum::<usize>();
    let mut rewriter = Rewriter {
        keeps_dictionary,
        editor,
        field,
        descriptor,
        compression: chunk.compression(),
        known: HashMap::with_capacity_and_hasher(
            if keeps_dictionary { old_entries.len() } else { 0 },
            Default::default(),
        ),
        old_entries,
        dictionary: Vec::new(),
        entry_count: 0,
        edited: 0,
        starts: Vec::new(),
        numbers: Vec::new(),
    };
    let mut left = chunk.num_values();
    let mut data = Written::with_room(chunk.compressed_size() as usize + rows.min(1 << 20) * TYPICAL_RESULT_BYTES);
    let is_sound = pages.into_iter().map(Ok).chain(later).all(|page| {
        let Ok(page) = page else { return false };
        left -= i64::from(page.num_values());
        left >= 0 && rewriter.data_page(&page).and_then(|page| data.add(page)).is_some()
    });
    let is_whole = is_sound && left == 0 && (descriptor.max_rep_level() > 0 || chunk.num_values() == rows as i64);
    let mut dictionary = Written::with_room(0);
    if !is_whole || keeps_dictionary && rewriter.dictionary_page().and_then(|page| dictionary.add(page)).is_none() {
        return Ok(None);
    }
    rewriter.editor.count_uniform(field, rewriter.edited);
    assemble(dictionary, data, chunk, rows, descriptor).map(Some).map_err(corrupt(WRITING))
}

impl Rewriter<'_> {
    /// The results for some values, plainly encoded, after `room` zeros.
    #[inline]
    fn results<'v>(&mut self, room: usize, values: impl ExactSizeIterator<Item = Option<&'v str>>) -> Option<Vec<u8>> {
        let mut text = String::with_capacity(room + values.len().min(1 << 20) * TYPICAL_RESULT_BYTES);
        text.extend(std::iter::repeat_n('\0', room));
        self.starts.clear();
        let pushed = { values }.try_for_each(|old| {
            text.push_str("\0\0\0\0");
            self.starts.push(text.len());
            self.edited += u64::from(!old?.is_empty() && self.editor.push_uniform(self.field, old?, &mut text));
            Some(())
        });
        let mut out = text.into_bytes();
        self.editor.settle_uniform(&mut out);
        self.starts.iter().rfold(out.len(), |end, &start| {
            out[start - 4..start].copy_from_slice(&((end - start) as u32).to_le_bytes());
            start - 4
        });
        pushed.map(|()| out)
    }

    #[inline]
    fn new_index(&mut self, index: usize) -> Option<u32> {
        let (old, known_index, is_changed) = *self.old_entries.get(index)?;
        if known_index != UNUSED {
            self.edited += u64::from(is_changed);
            return Some(known_index);
        }
        let (mut dictionary, edited) = (std::mem::take(&mut self.dictionary), self.edited);
        let start = dictionary.len();
        dictionary.extend(self.results(0, std::iter::once(Some(old)))?);
        let is_changed = self.edited > edited;
        let hash = self.known.hasher().hash_one(&dictionary[start..]);
        let (mut new_index, place) = *self.known.entry(hash).or_insert((self.entry_count, start));
        if place < start && dictionary[place..].starts_with(&dictionary[start..]) {
            dictionary.truncate(start);
        } else {
            (new_index, self.entry_count) = (self.entry_count, self.entry_count + 1);
        }
        (self.dictionary, self.old_entries[index]) = (dictionary, (old, new_index, is_changed));
        Some(new_index)
    }

    /// The values of a page of indexes, after `room` zeros.
    fn indexed(&mut self, room: usize, indexes: &mut [u32]) -> Option<(Vec<u8>, Encoding)> {
        if !self.keeps_dictionary {
            let entries = std::mem::take(&mut self.old_entries);
            let out = self.results(room, indexes.iter().map(|&index| Some(entries.get(index as usize)?.0)))?;
            self.old_entries = entries;
            return Some((out, Encoding::PLAIN));
        }
        for index in &mut *indexes {
            *index = self.new_index(*index as usize)?;
        }
        let mut out = vec![0; room];
        hybrid::encode(indexes, &mut out);
        Some((out, Encoding::RLE_DICTIONARY))
    }

    fn data_page(&mut self, page: &Page) -> Option<CompressedPage> {
        let (most_repeated, most_defined) = (self.descriptor.max_rep_level(), self.descriptor.max_def_level());
        let mut values = &page.buffer()[..];
        let [repetitions, definitions] = match *page {
            Page::DataPage { def_level_encoding, rep_level_encoding, .. } => {
                [(most_repeated, rep_level_encoding), (most_defined, def_level_encoding)].map(|(most, encoding)| {
                    if most == 0 {
                        Some(&[][..])
                    } else {
                        take_value(&mut values).filter(|_| encoding == Encoding::RLE)
                    }
                })
            }
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                [rep_levels_byte_len, def_levels_byte_len].map(|length| values.split_off(..length as usize))
            }
            Page::DictionaryPage { .. } => return None,
        };

        let mut all_levels = Vec::new();
        for (most, levels) in [(most_repeated, repetitions?), (most_defined, definitions?)] {
            if most > 0 {
                all_levels.extend((levels.len() as u32).to_le_bytes());
                all_levels.extend_from_slice(levels);
            }
        }
        let (mut count, mut numbers) = (page.num_values() as usize, std::mem::take(&mut self.numbers));
        if most_defined > 0 {
            numbers.clear();
            hybrid::decode(definitions?, most_defined.ilog2() as usize + 1, count, &mut numbers)?;
            count = numbers.iter().filter(|&&level| level == most_defined as u32).count();
        }

        let (mut out, encoding) = match page.encoding() {
            Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY if count > 0 => {
                numbers.clear();
                let (&width, indexes) = values.split_first()?;
                hybrid::decode(indexes, width.into(), count, &mut numbers)?;
                self.indexed(all_levels.len(), &mut numbers)?
            }
            encoding if encoding == Encoding::PLAIN || count == 0 => {
                let mut texts = texts(values);
                (self.results(all_levels.len(), (0..count).map(|_| texts.next()?))?, Encoding::PLAIN)
            }
            _ => return None,
        };
        self.numbers = numbers;
        out[..all_levels.len()].copy_from_slice(&all_levels);
        self.packed(out, |buf| Page::DataPage {
            buf,
            num_values: page.num_values(),
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })
    }

    fn dictionary_page(&mut self) -> Option<CompressedPage> {
        let (plain, num_values) = (std::mem::take(&mut self.dictionary), self.entry_count);
        self.packed(plain, |buf| Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false })
    }

    fn packed(&self, plain: Vec<u8>, page: impl FnOnce(Bytes) -> Page) -> Option<CompressedPage> {
        let size = i32::try_from(plain.len()).ok()?;
        Some(CompressedPage::new(page(compress(self.compression, plain)?.into()), size as usize))
    }
}

/// Pages as they stand in a file.
struct Written {
    bytes: TrackedWrite<Vec<u8>>,
    encodings: Vec<Encoding>,
    plain_bytes: usize,
}

impl Written {
    fn with_room(bytes: usize) -> Self {
        Self { bytes: TrackedWrite::new(Vec::with_capacity(bytes)), encodings: Vec::new(), plain_bytes: 0 }
    }

    fn add(&mut self, page: CompressedPage) -> Option<()> {
        self.encodings.push(page.encoding());
        self.plain_bytes += SerializedPageWriter::new(&mut self.bytes).write_page(page).ok()?.uncompressed_size;
        Some(())
    }
}

/// `dictionary` may be empty.
fn assemble(
    dictionary: Written,
    data: Written,
    old: &ColumnChunkMetaData,
    rows: usize,
    descriptor: &ColumnDescPtr,
) -> parquet::errors::Result<Encoded> {
    let (mut bytes, front) = (data.bytes.into_inner()?, dictionary.bytes.into_inner()?);
    let data_offset = front.len();
    bytes.splice(..0, front);
    let encodings = dictionary.encodings.iter().chain(&data.encodings).chain([&Encoding::RLE]);
    let metadata = ColumnChunkMetaData::builder(descriptor.clone())
        .set_compression(old.compression())
        .set_encodings_mask(EncodingMask::new_from_encodings(encodings))
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size((dictionary.plain_bytes + data.plain_bytes) as i64)
        .set_num_values(old.num_values())
        .set_data_page_offset(data_offset as i64)
        .set_dictionary_page_offset((data_offset > 0).then_some(0));
    Ok(Encoded::new(Window { bytes: bytes.into(), offset: 0 }, metadata.build()?, rows))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_page_that_does_not_shrink_is_still_snappy() {
        let mut random = fastrand::Rng::with_seed(1);
        let page: Vec<u8> = (0..200_000).map(|_| random.u8(..)).collect();
        assert_eq!(snap::raw::Decoder::new().decompress_vec(&super::snappy(page.clone()).unwrap()).unwrap(), page);
    }
}
