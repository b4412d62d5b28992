//! Check digits. Each function is given upper-case letters and digits of the right shape.

/// 0 to 9 for digits, 10 to 35 for letters.
fn value(character: u8) -> u32 {
    char::from(character).to_digit(36).unwrap_or(0)
}

fn last(code: &[u8]) -> u32 {
    code.last().map_or(0, |&character| value(character))
}

/// The sum over as many characters as there are weights.
fn weighted(code: &[u8], weights: impl IntoIterator<Item = u32>) -> u32 {
    code.iter().zip(weights).map(|(&character, weight)| value(character) * weight).sum()
}

fn number(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |number, &digit| number * 10 + u64::from(value(digit)))
}

fn digit_sum(number: u32) -> u32 {
    number / 10 + number % 10
}

/// The digit that brings a sum to a multiple of 11, with 0 for the 10 that no digit can write.
fn eleven_complement(sum: u32) -> u32 {
    (11 - sum % 11) % 11 % 10
}

/// Zero for a valid number.
pub fn luhn_remainder(digits: &[u8]) -> u32 {
    const DOUBLED: [u8; 10] = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
    let term = |(index, digit): (usize, &u8)| {
        let digit = digit.wrapping_sub(b'0') % 10;
        u32::from(if index % 2 == 1 { DOUBLED[usize::from(digit)] } else { digit })
    };
    digits.iter().rev().enumerate().map(term).sum::<u32>() % 10
}

pub fn luhn(code: &[u8]) -> bool {
    luhn_remainder(code) == 0
}

/// One for a valid IBAN.
pub fn iban_remainder(code: &[u8]) -> u32 {
    let (head, account) = code.split_at(code.len().min(4));
    let step = |rest, &character| (rest * if value(character) < 10 { 10 } else { 100 } + value(character)) % 97;
    account.iter().chain(head).fold(0, step)
}

pub fn ean(code: &[u8]) -> bool {
    weighted(code, [1, 3].into_iter().cycle()).is_multiple_of(10)
}

/// ISO 7064, MOD 11,10.
pub fn iso_7064(code: &[u8]) -> bool {
    let step = |state, &digit| (if state == 0 { 10 } else { state } * 2 % 11 + value(digit)) % 10;
    code.iter().fold(5, step) == 1
}

pub fn verhoeff(code: &[u8]) -> bool {
    const STEP: [u32; 10] = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4];
    // Multiplication in the symmetry group of a pentagon: 0 to 4 turn it, 5 to 9 flip it.
    let times = |a: u32, b: u32| (if a < 5 { a + b } else { a + 10 - b }) % 5 + 5 * u32::from((a < 5) != (b < 5));
    let permuted = |(index, &digit)| (0..index % 8).fold(value(digit), |digit, _: usize| STEP[digit as usize % 10]);
    code.iter().rev().enumerate().map(permuted).fold(0, times) == 0
}

/// The check of machine-readable travel documents.
pub fn travel_document(code: &[u8]) -> bool {
    weighted(&code[..9], [7, 3, 1].into_iter().cycle()) % 10 == last(code)
}

pub fn vin(code: &[u8]) -> bool {
    const LETTERS: &[u8; 26] = b"12345678012345070923456789";
    let digits: Vec<u8> =
        code.iter().map(|&c| if c.is_ascii_digit() { c } else { LETTERS[usize::from(c - b'A')] }).collect();
    b"0123456789X"[weighted(&digits, [8, 7, 6, 5, 4, 3, 2, 10, 0, 9, 8, 7, 6, 5, 4, 3, 2]) as usize % 11] == code[8]
}

pub fn us_npi(code: &[u8]) -> bool {
    luhn(&[b"80840", code].concat())
}

pub fn us_dea(code: &[u8]) -> bool {
    weighted(&code[2..], [1, 2, 1, 2, 1, 2]) % 10 == last(code)
}

pub fn us_aba(code: &[u8]) -> bool {
    weighted(code, [3, 7, 1].into_iter().cycle()).is_multiple_of(10)
}

pub fn mx_curp(code: &[u8]) -> bool {
    // The alphabet has Ñ after N.
    let sum: u32 = code.iter().zip((2..=18).rev()).map(|(&c, weight)| (value(c) + u32::from(c > b'N')) * weight).sum();
    (sum + last(code)).is_multiple_of(10)
}

pub fn mx_rfc(code: &[u8]) -> bool {
    // The alphabet has & after N.
    let sum: u32 = code.iter().zip((2..=13).rev()).map(|(&c, weight)| (value(c) + u32::from(c > b'N')) * weight).sum();
    (sum + last(code)).is_multiple_of(11)
}

pub fn mx_clabe(code: &[u8]) -> bool {
    (weighted(&code[..17], [3, 7, 1].into_iter().cycle()) + last(code)).is_multiple_of(10)
}

pub fn br_cpf(code: &[u8]) -> bool {
    [9, 10].iter().all(|&at| eleven_complement(weighted(code, (2..=at as u32 + 1).rev())) == value(code[at]))
}

pub fn ar_cuil(code: &[u8]) -> bool {
    b"012345678990"[11 - weighted(code, [5, 4, 3, 2, 7, 6, 5, 4, 3, 2]) as usize % 11] == code[10]
}

pub fn cl_rut(code: &[u8]) -> bool {
    let sum: u32 = code.iter().rev().skip(1).zip((2..=7).cycle()).map(|(&digit, weight)| value(digit) * weight).sum();
    code.ends_with(&[b"0K987654321"[sum as usize % 11]])
}

pub fn uk_nhs(code: &[u8]) -> bool {
    weighted(code, (1..=10).rev()).is_multiple_of(11)
}

pub fn uk_utr(code: &[u8]) -> bool {
    b"21987654321"[weighted(&code[1..], [6, 7, 8, 9, 10, 5, 4, 3, 2]) as usize % 11] == code[0]
}

pub fn ie_pps(code: &[u8]) -> bool {
    let second_letter = code.get(8).filter(|&&letter| letter != b'W').map_or(0, |&letter| value(letter) - 9);
    b"WABCDEFGHIJKLMNOPQRSTUV"[(weighted(code, (2..=8).rev()) + 9 * second_letter) as usize % 23] == code[7]
}

/// The digits of a German insurance number, with its letter as two.
fn letter_as_digits(code: &[u8]) -> impl Iterator<Item = u32> {
    let digits = |&c: &u8| {
        if c.is_ascii_digit() { [None, Some(value(c))] } else { [Some((value(c) - 9) / 10), Some((value(c) - 9) % 10)] }
    };
    code[..code.len() - 1].iter().flat_map(digits).flatten()
}

pub fn de_pension(code: &[u8]) -> bool {
    let weights = [2, 1, 2, 5, 7, 1, 2, 1, 2, 1, 2, 1];
    letter_as_digits(code).zip(weights).map(|(digit, weight)| digit_sum(digit * weight)).sum::<u32>() % 10 == last(code)
}

pub fn de_health(code: &[u8]) -> bool {
    let weights = [1, 2].into_iter().cycle();
    letter_as_digits(code).zip(weights).map(|(digit, weight)| digit_sum(digit * weight)).sum::<u32>() % 10 == last(code)
}

pub fn fr_nir(code: &[u8]) -> bool {
    // Corsica's departments, 2A and 2B, count as 19 and 18.
    let department = match &code[5..7] {
        b"2A" => b"19",
        b"2B" => b"18",
        digits => digits,
    };
    97 - number(&[&code[..5], department, &code[7..13]].concat()) % 97 == number(&code[13..])
}

pub fn fr_tax(code: &[u8]) -> bool {
    number(&code[..10]) % 511 == number(&code[10..])
}

pub fn es_dni(code: &[u8]) -> bool {
    let first = if code[0] >= b'X' { code[0] - b'X' } else { code[0] - b'0' };
    b"TRWAGMYFPDXBNJZSQVHLCKE"[((u64::from(first) * 10_000_000 + number(&code[1..8])) % 23) as usize] == code[8]
}

pub fn es_social_security(code: &[u8]) -> bool {
    let (province, serial) = (number(&code[..2]), number(&code[2..10]));
    let whole = if serial < 10_000_000 { province * 10_000_000 + serial } else { number(&code[..10]) };
    whole % 97 == number(&code[10..])
}

pub fn pt_nif(code: &[u8]) -> bool {
    eleven_complement(weighted(code, (2..=9).rev())) == last(code)
}

pub fn it_fiscal(code: &[u8]) -> bool {
    const ODD: [u32; 26] =
        [1, 0, 5, 7, 9, 13, 15, 17, 19, 21, 2, 4, 18, 20, 11, 3, 6, 8, 12, 14, 16, 10, 22, 25, 24, 23];
    let rank = |c: u8| if c.is_ascii_digit() { value(c) } else { value(c) - 10 };
    let term = |(index, &c): (usize, &u8)| if index % 2 == 0 { ODD[rank(c) as usize] } else { rank(c) };
    code[..15].iter().enumerate().map(term).sum::<u32>() % 26 == rank(code[15])
}

pub fn nl_bsn(code: &[u8]) -> bool {
    weighted(code, (2..=9).rev()) % 11 == last(code)
}

pub fn be_national(code: &[u8]) -> bool {
    // Births from 2000 on are checked with a 2 in front.
    [0, 2_000_000_000].iter().any(|century| 97 - (century + number(&code[..9])) % 97 == number(&code[9..]))
}

pub fn at_social(code: &[u8]) -> bool {
    weighted(code, [3, 7, 9, 0, 5, 8, 4, 2, 1, 6]) % 11 == value(code[3])
}

pub fn se_personal(code: &[u8]) -> bool {
    luhn(&code[code.len() - 10..])
}

pub fn no_birth(code: &[u8]) -> bool {
    weighted(code, [3, 7, 6, 1, 8, 9, 4, 5, 2, 1]).is_multiple_of(11)
        && weighted(code, [5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1]).is_multiple_of(11)
}

pub fn fi_personal(code: &[u8]) -> bool {
    let serial = number(&code[..6]) * 1000 + number(&code[code.len() - 4..code.len() - 1]);
    code.ends_with(&[b"0123456789ABCDEFHJKLMNPRSTUVWXY"[(serial % 31) as usize]])
}

pub fn pl_pesel(code: &[u8]) -> bool {
    weighted(code, [1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1]).is_multiple_of(10)
}

pub fn pl_nip(code: &[u8]) -> bool {
    weighted(code, [6, 5, 7, 2, 3, 4, 5, 6, 7]) % 11 == last(code)
}

pub fn cz_birth(code: &[u8]) -> bool {
    number(&code[..9]) % 11 % 10 == u64::from(last(code))
}

pub fn ro_cnp(code: &[u8]) -> bool {
    b"01234567891"[weighted(code, [2, 7, 9, 1, 4, 6, 3, 5, 8, 2, 7, 9]) as usize % 11] == code[12]
}

pub fn bg_egn(code: &[u8]) -> bool {
    weighted(code, [2, 4, 8, 5, 10, 9, 7, 3, 6]) % 11 % 10 == last(code)
}

pub fn ee_personal(code: &[u8]) -> bool {
    let remainder = |skip| weighted(&code[..10], (1..=9).cycle().skip(skip)) % 11;
    (if remainder(0) < 10 { remainder(0) } else { remainder(2) % 10 }) == last(code)
}

pub fn hu_taj(code: &[u8]) -> bool {
    weighted(code, [3, 7, 3, 7, 3, 7, 3, 7]) % 10 == last(code)
}

pub fn ru_snils(code: &[u8]) -> bool {
    u64::from(weighted(code, (1..=9).rev()) % 101 % 100) == number(&code[9..])
}

pub fn tr_identity(code: &[u8]) -> bool {
    weighted(code, [7, 9, 7, 9, 7, 9, 7, 9, 7]) % 10 == value(code[9]) && weighted(code, [1; 10]) % 10 == last(code)
}

pub fn cn_resident(code: &[u8]) -> bool {
    b"10X98765432"[weighted(code, [7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2]) as usize % 11] == code[17]
}

pub fn jp_individual(code: &[u8]) -> bool {
    eleven_complement(weighted(code, [6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2])) == last(code)
}

pub fn kr_resident(code: &[u8]) -> bool {
    (11 - weighted(code, [2, 3, 4, 5, 6, 7, 8, 9, 2, 3, 4, 5]) % 11) % 10 == last(code)
}

pub fn sg_nric(code: &[u8]) -> bool {
    let letters = if matches!(code[0], b'S' | b'T') { b"JZIHGFEDCBA" } else { b"XWUTRQPNMLK" };
    let offset = if matches!(code[0], b'T' | b'G') { 4 } else { 0 };
    letters[(weighted(&code[1..], [2, 7, 6, 5, 4, 3, 2]) + offset) as usize % 11] == code[8]
}

pub fn hk_identity(code: &[u8]) -> bool {
    // A number with one letter is checked with a space, worth 36, in front.
    let space = if code.len() == 8 { 36 * 9 } else { 0 };
    (space + weighted(code, (1..=code.len() as u32).rev())).is_multiple_of(11)
}

pub fn tw_identity(code: &[u8]) -> bool {
    let region = b"ABCDEFGHJKLMNPQRSTUVXYWZIO".iter().position(|&letter| letter == code[0]).unwrap_or(0) as u32 + 10;
    (region / 10 + region % 10 * 9 + weighted(&code[1..], [8, 7, 6, 5, 4, 3, 2, 1, 1])).is_multiple_of(10)
}

pub fn th_identity(code: &[u8]) -> bool {
    (11 - weighted(code, (2..=13).rev()) % 11) % 10 == last(code)
}

pub fn au_tax_file(code: &[u8]) -> bool {
    weighted(code, [1, 4, 3, 7, 5, 8, 6, 9, 10]).is_multiple_of(11)
}

pub fn au_medicare(code: &[u8]) -> bool {
    weighted(code, [1, 3, 7, 9, 1, 3, 7, 9]) % 10 == value(code[8])
}

pub fn nz_ird(code: &[u8]) -> bool {
    let body = &code[..code.len() - 1];
    let digit = |weights: [u32; 8]| (11 - weighted(body, weights.into_iter().skip(8 - body.len())) % 11) % 11;
    let first = digit([3, 2, 7, 6, 5, 4, 3, 2]);
    (if first < 10 { first } else { digit([7, 4, 3, 2, 5, 2, 7, 6]) }) == last(code)
}
