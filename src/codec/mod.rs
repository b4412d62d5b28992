//! Compression. Every decoder and encoder is built here.

use std::io::{self, BufReader, Read};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_compression::Level;
use async_compression::futures::bufread as streams;
use futures::executor::block_on;
use futures::io::{AllowStdIo, AsyncRead, AsyncReadExt};

use crate::base::fault::{Cause, Fault};

/// An input may always grow to this size, whatever its ratio.
const FREE_BYTES: u64 = 256 << 20;
/// `xz -9` needs 65 MiB.
const XZ_MEMORY_BYTES: u64 = 256 << 20;
const READ_BYTES: usize = 128 << 10;

/// A compression format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

/// How many leading bytes [`Codec::of_content`] needs.
pub const MAGIC_BYTES: usize = 10;

impl Codec {
    pub fn of_content(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second form is a skippable frame, which `pzstd` writes first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, ..] => {
                Some(Self::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            _ => None,
        }
    }

    /// Splits a compression suffix, in any letter case, off a name.
    pub fn split_suffix(name: &str) -> (&str, Option<Self>) {
        let Some((stem, suffix)) = name.rsplit_once('.') else { return (name, None) };
        match suffix.to_ascii_lowercase().as_str() {
            "gz" | "gzip" => (stem, Some(Self::Gzip)),
            "zst" | "zstd" => (stem, Some(Self::Zstd)),
            "bz2" => (stem, Some(Self::Bzip2)),
            "xz" => (stem, Some(Self::Xz)),
            _ => (name, None),
        }
    }

    /// The name, the suffix and the content type.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Gzip => ["gzip", ".gz", "application/gzip"],
            Self::Zstd => ["zstd", ".zst", "application/zstd"],
            Self::Bzip2 => ["bzip2", ".bz2", "application/x-bzip2"],
            Self::Xz => ["xz", ".xz", "application/x-xz"],
        }
    }

    pub fn suffix(self) -> &'static str {
        self.names()[1]
    }

    pub fn content_type(self) -> &'static str {
        self.names()[2]
    }

    /// Decodes every member or frame, on the thread that reads from the result.
    pub fn decoder<'a>(self, input: impl Read + Send + 'a, max_ratio: u64) -> impl Read + Send + 'a {
        let packed_bytes = Arc::new(AtomicU64::new(0));
        let input = Packed { input, bytes: packed_bytes.clone() };
        let input = AllowStdIo::new(BufReader::with_capacity(READ_BYTES, input));
        macro_rules! all_members {
            ($decoder:expr) => {{
                let mut decoder = $decoder;
                decoder.multiple_members(true);
                Box::pin(decoder)
            }};
        }
        let stream: Pin<Box<dyn AsyncRead + Send>> = match self {
            Self::Gzip => all_members!(streams::GzipDecoder::new(input)),
            Self::Zstd => all_members!(streams::ZstdDecoder::new(input)),
            Self::Bzip2 => all_members!(streams::BzDecoder::new(input)),
            Self::Xz => all_members!(streams::XzDecoder::with_mem_limit(input, XZ_MEMORY_BYTES)),
        };
        Decoder { codec: self, stream, packed_bytes, bytes: 0, max_ratio }
    }

    /// Compresses one chunk as a member or frame of its own, so that chunks can go to every core.
    pub fn compress(self, chunk: &[u8]) -> io::Result<Vec<u8>> {
        let mut packed = Vec::new();
        match self {
            Self::Gzip => {
                // The library's `fastest` is level 0, which does not compress.
                let mut compressor =
                    libdeflater::Compressor::new(libdeflater::CompressionLvl::new(1).unwrap_or_default());
                packed.resize(compressor.gzip_compress_bound(chunk.len()), 0);
                let length = compressor.gzip_compress(chunk, &mut packed).map_err(io::Error::other)?;
                packed.truncate(length);
            }
            Self::Zstd => {
                let mut compressor = zstd::bulk::Compressor::new(1)?;
                compressor.include_checksum(true)?;
                packed = compressor.compress(chunk)?;
            }
            Self::Bzip2 => _ = block_on(streams::BzEncoder::new(chunk).read_to_end(&mut packed))?,
            Self::Xz => {
                _ = block_on(streams::XzEncoder::with_quality(chunk, Level::Precise(1)).read_to_end(&mut packed))?
            }
        }
        Ok(packed)
    }
}

/// Counts compressed bytes, and marks its errors so that they are not taken for corruption.
struct Packed<R> {
    input: R,
    bytes: Arc<AtomicU64>,
}

impl<R: Read> Read for Packed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer).map_err(Fault::from)?;
        self.bytes.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

struct Decoder<'a> {
    codec: Codec,
    stream: Pin<Box<dyn AsyncRead + Send + 'a>>,
    packed_bytes: Arc<AtomicU64>,
    bytes: u64,
    max_ratio: u64,
}

impl Read for Decoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let corrupt = |_| Cause::Compression(self.codec.names()[0]).into();
        let count =
            block_on(self.stream.read(buffer)).map_err(|error| error.downcast::<Fault>().unwrap_or_else(corrupt))?;
        self.bytes += count as u64;
        let allowed = self.packed_bytes.load(Ordering::Relaxed).saturating_mul(self.max_ratio);
        if self.bytes > FREE_BYTES.saturating_add(allowed) {
            let limit = self.max_ratio as usize;
            return Err(Fault::limit("the decompression ratio", "max_decompression_ratio", limit).into());
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: [Codec; 4] = [Codec::Gzip, Codec::Zstd, Codec::Bzip2, Codec::Xz];

    #[test]
    fn every_codec_makes_text_smaller() {
        let text = "some,rows,that,repeat\n".repeat(1000);
        assert!(ALL.iter().all(|codec| codec.compress(text.as_bytes()).unwrap().len() < text.len() / 10));
    }

    fn decode(codec: Codec, packed: impl Read + Send) -> Result<Vec<u8>, Fault> {
        let mut plain = Vec::new();
        codec.decoder(packed, 1000).read_to_end(&mut plain)?;
        Ok(plain)
    }

    #[test]
    fn every_member_is_read() {
        for codec in ALL {
            let packed = ["one ", "", "two"].map(|part| codec.compress(part.as_bytes()).unwrap()).concat();
            assert_eq!(Codec::of_content(&packed), Some(codec));
            assert_eq!(Codec::of_content(&codec.compress(b"").unwrap()), Some(codec));
            assert_eq!(decode(codec, &packed[..]).unwrap(), b"one two");
        }
    }

    #[test]
    fn a_stream_cut_anywhere_inside_a_member_fails() {
        for codec in ALL {
            let member = codec.compress(b"a line of text, and another line of text").unwrap();
            let packed = member.repeat(2);
            for length in (1..packed.len()).filter(|&length| length != member.len()) {
                let fault = decode(codec, &packed[..length]).expect_err(&format!("{codec:?} cut at {length}"));
                assert!(matches!(fault.cause(), Cause::Compression(_)));
            }
        }
    }

    #[test]
    fn a_bad_checksum_fails() {
        for (codec, from_end) in [(Codec::Gzip, 6), (Codec::Zstd, 2), (Codec::Bzip2, 3), (Codec::Xz, 22)] {
            let mut packed = codec.compress(b"some text").unwrap();
            let at = packed.len() - from_end;
            packed[at] ^= 1;
            assert!(decode(codec, &packed[..]).is_err(), "{codec:?}");
        }
    }

    #[test]
    fn a_broken_connection_is_not_called_corruption() {
        struct Broken;
        impl Read for Broken {
            fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
                Err(io::ErrorKind::ConnectionReset.into())
            }
        }
        for codec in ALL {
            let packed = codec.compress(b"some text").unwrap();
            for length in [12, packed.len()] {
                let fault = decode(codec, Read::chain(&packed[..length], Broken)).unwrap_err();
                assert!(matches!(fault.cause(), Cause::Io(_)), "{codec:?}");
            }
        }
    }
}
