//! Identifiers of single countries.

use super::{Format, Kind, Spec, checks as check};

const fn number(name: &'static str, parent: &'static str, about: &'static str, example: &'static str) -> Spec {
    Spec::new(name, Kind::Code, about, example).within(parent)
}

const ID: &str = "national_id";
const TAX: &str = "tax_id";
const HEALTH: &str = "health_insurance_number";
const PASSPORT: &str = "passport_number";
const DRIVER: &str = "driver_license_number";
const LICENSE: &str = "license_number";

/// Month and day, as many numbers hold them.
macro_rules! mmdd {
    () => {
        r"(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
    };
}
macro_rules! ddmm {
    () => {
        r"(0[1-9]|[12]\d|3[01])(0[1-9]|1[0-2])"
    };
}

#[rustfmt::skip]
pub const NATIONAL: &[Spec] = &[
    // The Americas
    number("us_itin", TAX, "US individual taxpayer number", "ITIN [912-70-4821]").cues("itin")
        .format(Format::of(r"9\d\d[5-9]\d{5}").prefix(1)),
    number("us_employer_id", TAX, "US employer identification number", "EIN [48-2139771]").cues("ein? fein employeridentification")
        .format(Format::of(r"\d{9}")),
    number("us_npi", LICENSE, "US health provider number", "NPI [1234567893]").cues("npi nationalprovideridentifier")
        .format(Format::checked(r"[12]\d{9}", check::us_npi).prefix(1)),
    number("us_dea_number", LICENSE, "US DEA registration", "DEA number [AB1234563]").cues("dea? deanumber")
        .format(Format::checked(r"[A-HJ-MPR-UX][A-Z9]\d{7}", check::us_dea).prefix(1)),
    number("us_medicare_number", HEALTH, "US Medicare beneficiary identifier", "Card [1EG4-TE5-MK73] was shown.").cues("mbi medicare")
        .format(Format::of(r"[1-9][A-Z][A-Z0-9]\d[A-Z][A-Z0-9]\d[A-Z]{2}\d\d").alone(r"[1-9][A-Z][A-Z0-9]\d-[A-Z][A-Z0-9]\d-[A-Z]{2}\d\d")),
    number("aba_routing_number", "bank_routing_number", "US bank routing number", "ABA [011000015]").cues("aba? rtn? abarouting abanumber")
        .format(Format::checked(r"[0-3678]\d{8}", check::us_aba).prefix(2)),
    number("ca_social_insurance_number", ID, "Canadian social insurance number", "SIN [130 692 544]").cues("sin? nas? socialinsurance")
        .format(Format::checked(r"\d{9}", check::luhn).prefix(1)),
    number("ca_ontario_health_number", HEALTH, "Ontario health number", "OHIP [9876-543-217]").cues("ohip")
        .format(Format::checked(r"[1-9]\d{9}", check::luhn)),
    number("mx_curp", ID, "Mexican CURP", "Clave [BOXW310820HNERXN09] registrada.").cues("curp")
        .format(Format::checked(concat!(r"[A-Z]{4}\d\d", mmdd!(), r"[HMX][A-Z]{5}[A-Z0-9]\d"), check::mx_curp).alone(r"[A-Z]{4}\d{6}[HMX][A-Z]{5}[A-Z0-9]\d")),
    number("mx_rfc", TAX, "Mexican tax number", "RFC [GODE561231GR8]").cues("rfc?")
        .format(Format::checked(concat!(r"[A-Z]{4}\d\d", mmdd!(), r"[A-Z0-9]{2}[0-9A]"), check::mx_rfc)),
    number("mx_clabe", "account_number", "Mexican bank account number", "CLABE [032180000118359719]").cues("clabe")
        .format(Format::checked(r"\d{18}", check::mx_clabe).prefix(3)),
    number("br_cpf", TAX, "Brazilian CPF", "Titular [390.533.447-05] confirmado.").cues("cpf")
        .format(Format::checked(r"\d{11}", check::br_cpf).check_at(2, 2).alone(r"\d{3}\.\d{3}\.\d{3}-\d\d")),
    number("ar_cuil", TAX, "Argentine CUIL or CUIT", "Titular [20-05536168-2] confirmado.").cues("cuil cuit")
        .format(Format::checked(r"2[0347]\d{9}", check::ar_cuil).prefix(2).alone(r"2[0347]-\d{8}-\d")),
    number("cl_rut", ID, "Chilean RUT or RUN", "Titular [12.531.909-2] confirmado.").cues("rut?")
        .format(Format::checked(r"\d{7,8}[0-9K]", check::cl_rut).alone(r"\d\d?\.\d{3}\.\d{3}-[0-9Kk]")),

    // Europe
    number("uk_national_insurance_number", ID, "UK National Insurance number", "Payroll has [JT 48 20 63 B] on file.").cues("nino? ninumber nationalinsurance ni?")
        .format(Format::of(r"[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z]\d{6}[A-D]").alone(r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]")),
    number("uk_nhs_number", HEALTH, "UK NHS number", "NHS number [943 476 5919]").cues("nhs? nhsnumber nhsno")
        .format(Format::checked(r"\d{10}", check::uk_nhs)),
    number("uk_taxpayer_reference", TAX, "UK unique taxpayer reference", "UTR [1955839661]").cues("utr? uniquetaxpayerreference")
        .format(Format::checked(r"\d{10}", check::uk_utr).check_at(10, 1)),
    number("uk_driving_licence", DRIVER, "UK driving licence number", "Shown [MORGA657054SM9IJ] at the desk.")
        .format(Format::of(r"[A-Z][A-Z9]{4}\d[0156]\d[0-3]\d\d[A-Z][A-Z9]\d[A-Z]{2}").alone(r"[A-Z][A-Z9]{4}\d{6}[A-Z][A-Z9]\d[A-Z]{2}")),
    number("ie_pps_number", ID, "Irish PPS number", "PPSN [6433435F]").cues("pps? ppsn ppsnumber")
        .format(Format::checked(r"\d{7}[A-W][A-IW]?", check::ie_pps)),
    number("de_tax_id", TAX, "German tax identification number", "Steuer-ID [36 574 261 809]").cues("steuerid steueridnr idnr steueridentifikationsnummer identifikationsnummer")
        .format(Format::checked(r"[1-9]\d{10}", check::iso_7064)),
    number("de_id_card", ID, "German identity card number", "Personalausweis [T220001293]").cues("personalausweis personalausweisnummer")
        .format(Format::checked(r"[L-Y][0-9A-Z]{8}\d", check::travel_document).prefix(1)),
    number("de_passport", PASSPORT, "German passport number", "Reisepass [C01X00T478]").cues("reisepass passport")
        .format(Format::checked(r"[C-K][0-9A-Z]{8}\d", check::travel_document).prefix(1)),
    number("de_social_insurance_number", ID, "German pension insurance number", "Nummer [65 170839 J 003] liegt vor.").cues("sozialversicherungsnummer rentenversicherungsnummer svnummer")
        .format(Format::checked(r"\d{8}[A-Z]\d{3}", check::de_pension).prefix(2).alone(r"\d\d ?\d{6} ?[A-Z] ?\d\d ?\d")),
    number("de_health_insurance_number", HEALTH, "German health insurance number", "KVNR [A123456780]").cues("kvnr krankenversichertennummer krankenversicherungsnummer versichertennummer")
        .format(Format::checked(r"[A-Z]\d{9}", check::de_health)),
    number("fr_social_security_number", ID, "French NIR", "Le [2 95 10 99 126 111 93] est valide.").cues("nir? securitesociale numerodesecuritesociale secu insee?")
        .format(Format::checked(r"[1278]\d\d(0[1-9]|1[0-2])(\d\d|2[AB])\d{8}", check::fr_nir).check_at(2, 2).prefix(1).alone(r"[12] \d\d \d\d \d[0-9AB] \d{3} \d{3} \d\d")),
    number("fr_tax_number", TAX, "French tax number", "Numéro fiscal [30 23 217 600 053]").cues("numerofiscal spi?")
        .format(Format::checked(r"[0-3]\d{12}", check::fr_tax).check_at(3, 3).prefix(1)),
    number("fr_passport", PASSPORT, "French passport number", "Passeport [12AB48213]").cues("passeport passport")
        .format(Format::of(r"\d\d[A-Z]{2}\d{5}")),
    number("es_dni", ID, "Spanish DNI or NIF", "Titular [54362315K] confirmado.").cues("dni nif")
        .format(Format::checked(r"\d{8}[A-Z]", check::es_dni).alone(r"\d{8}-?[A-Z]")),
    number("es_nie", ID, "Spanish foreigner's number", "Titular [X2482300W] confirmado.").cues("nie? nif")
        .format(Format::checked(r"[XYZ]\d{7}[A-Z]", check::es_dni).prefix(1).alone(r"[XYZ]-?\d{7}-?[A-Z]")),
    number("es_social_security_number", ID, "Spanish social security number", "Seguridad social [28 12345678 40]").cues("seguridadsocial nuss naf? nss?")
        .format(Format::checked(r"\d{12}", check::es_social_security).check_at(2, 2).prefix(2)),
    number("pt_nif", TAX, "Portuguese tax number", "Contribuinte [501 964 843]").cues("nif contribuinte")
        .format(Format::checked(r"[1-9]\d{8}", check::pt_nif).prefix(1)),
    number("it_fiscal_code", TAX, "Italian fiscal code", "Titolare [RCCMNL83S18D969H] confermato.").cues("codicefiscale fiscalcode")
        .format(Format::checked(r"[A-Z]{6}\d\d[A-EHLMPR-T][0-7]\d[A-Z]\d{3}[A-Z]", check::it_fiscal).alone(r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]")),
    number("it_vat_number", TAX, "Italian VAT number", "Partita IVA [00743110157]").cues("partitaiva piva")
        .format(Format::checked(r"\d{11}", check::luhn)),
    number("it_driving_licence", DRIVER, "Italian driving licence number", "Patente [MI4821397X]").cues("patente?")
        .format(Format::of(r"[A-Z][A-Z1][0-9A-Z]{7}[A-Z]")),
    number("nl_bsn", ID, "Dutch citizen service number", "BSN [111222333]").cues("bsn burgerservicenummer sofinummer")
        .format(Format::checked(r"\d{9}", check::nl_bsn)),
    number("be_national_number", ID, "Belgian national number", "Nummer [85.07.30-033.28] klopt.").cues("rijksregisternummer registrenational niss insz")
        .format(Format::checked(concat!(r"\d\d", mmdd!(), r"\d{5}"), check::be_national).check_at(2, 2).alone(r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d")),
    number("ch_ahv_number", ID, "Swiss social security number", "Nummer [756.9217.0769.85] liegt vor.").cues("ahv ahvnummer avs?")
        .format(Format::checked(r"756\d{10}", check::ean).prefix(3).alone(r"756\.\d{4}\.\d{4}\.\d\d")),
    number("at_social_insurance_number", ID, "Austrian social insurance number", "SVNR [1237 010180]").cues("svnr vsnr sozialversicherungsnummer")
        .format(Format::checked(r"[1-9]\d{9}", check::at_social).check_at(7, 1)),
    number("se_personal_number", ID, "Swedish personal number", "Kund [880320-0016] ringde.").cues("personnummer")
        .format(Format::checked(concat!(r"(19|20)?\d\d", mmdd!(), r"\d{4}"), check::se_personal).alone(r"(19|20)?\d{6}[-+]\d{4}")),
    number("no_birth_number", ID, "Norwegian birth number", "Fødselsnummer [151086 95088]").cues("fodselsnummer fnr? personnummer")
        .format(Format::checked(r"[0-7]\d(0[1-9]|1[0-2])\d{7}", check::no_birth).check_at(2, 2)),
    number("dk_cpr_number", ID, "Danish CPR number", "CPR [211062-5629]").cues("cpr? cprnummer")
        .format(Format::of(concat!(ddmm!(), r"\d{6}"))),
    number("fi_personal_code", ID, "Finnish personal identity code", "Asiakas [131052-308T] soitti.").cues("henkiloetunnus henkilotunnus hetu")
        .format(Format::checked(concat!(ddmm!(), r"\d\d[A-FU-Y]?\d{3}[0-9A-Y]"), check::fi_personal).alone(r"\d{6}[-+A]\d{3}[0-9A-Y]")),
    number("pl_pesel", ID, "Polish PESEL", "PESEL [44051401359]").cues("pesel")
        .format(Format::checked(r"\d\d([02][1-9]|[13][0-2])[0-3]\d{6}", check::pl_pesel)),
    number("pl_nip", TAX, "Polish tax number", "NIP [856-734-62-15]").cues("nip?")
        .format(Format::checked(r"\d{10}", check::pl_nip)),
    number("cz_birth_number", ID, "Czech or Slovak birth number", "Rodné číslo [710319/2745]").cues("rodnecislo")
        .format(Format::checked(r"\d\d[0-35-8]\d[0-3]\d{5}", check::cz_birth)),
    number("ro_cnp", ID, "Romanian personal number", "CNP [1630615123457]").cues("cnp?")
        .format(Format::checked(concat!(r"[1-9]\d\d", mmdd!(), r"\d{6}"), check::ro_cnp).prefix(1)),
    number("bg_egn", ID, "Bulgarian personal number", "EGN [7523169263]").cues("egn")
        .format(Format::checked(r"\d\d[0-5]\d[0-3]\d{5}", check::bg_egn)),
    number("hr_oib", ID, "Croatian personal number", "OIB [33392005961]").cues("oib")
        .format(Format::checked(r"\d{11}", check::iso_7064)),
    number("ee_personal_code", ID, "Estonian or Lithuanian personal code", "Isikukood [36805280109]").cues("isikukood asmenskodas")
        .format(Format::checked(concat!(r"[1-6]\d\d", mmdd!(), r"\d{4}"), check::ee_personal).prefix(1)),
    number("gr_amka", ID, "Greek social security number", "AMKA [01013099997]").cues("amka")
        .format(Format::checked(concat!(ddmm!(), r"\d{7}"), check::luhn)),
    number("hu_taj_number", HEALTH, "Hungarian health insurance number", "TAJ [123 456 788]").cues("taj? tajszam")
        .format(Format::checked(r"\d{9}", check::hu_taj)),
    number("ru_snils", ID, "Russian insurance number", "SNILS [112-233-445 95]").cues("snils")
        .format(Format::checked(r"\d{11}", check::ru_snils).check_at(2, 2)),

    // Asia, Africa and Oceania
    number("tr_identity_number", ID, "Turkish identity number", "TCKN [17291716060]").cues("tckn kimlik tckimlik")
        .format(Format::checked(r"[1-9]\d{10}", check::tr_identity).check_at(2, 2)),
    number("il_identity_number", ID, "Israeli identity number", "Teudat zehut [039337423]").cues("teudatzehut")
        .format(Format::checked(r"\d{9}", check::luhn)),
    number("za_identity_number", ID, "South African identity number", "RSA ID [7503305044089]").cues("rsaid southafricanid idnumber?")
        .format(Format::checked(concat!(r"\d\d", mmdd!(), r"\d{4}[01]\d\d"), check::luhn)),
    number("in_aadhaar", ID, "Indian Aadhaar number", "Aadhaar [2341 2341 2346]").cues("aadhaar aadhar uidai")
        .format(Format::checked(r"[2-9]\d{11}", check::verhoeff)),
    number("in_pan", TAX, "Indian permanent account number", "Filed under [ACUPA7085R] last year.").cues("pan? pancard permanentaccountnumber")
        .format(Format::of(r"[A-Z]{3}[ABCFGHJLPT][A-Z]\d{4}[A-Z]").alone(r"[A-Z]{3}P[A-Z]\d{4}[A-Z]")),
    number("in_voter_id", ID, "Indian voter card number", "Voter ID [ABC4821397]").cues("voterid epicnumber")
        .format(Format::of(r"[A-Z]{3}\d{7}")),
    number("cn_resident_id", ID, "Chinese resident identity number", "Shown [11010519491231002X] at the desk.").cues("residentid residentidentity")
        .format(Format::checked(concat!(r"[1-8]\d{5}(19|20)\d\d", mmdd!(), r"\d{3}[0-9X]"), check::cn_resident).prefix(8).alone(r"[1-8][1-7]\d{4}(19|20)\d\d[01]\d[0-3]\d{4}[0-9X]")),
    number("jp_individual_number", ID, "Japanese individual number", "Individual number [6214 9832 0257]").cues("individualnumber")
        .format(Format::checked(r"\d{12}", check::jp_individual)),
    number("kr_resident_number", ID, "South Korean resident number", "Shown [971013-9019902] at the desk.").cues("rrn? residentregistration")
        .format(Format::checked(concat!(r"\d\d", mmdd!(), r"\d{7}"), check::kr_resident).alone(r"\d{6}-\d{7}")),
    number("sg_nric", ID, "Singapore NRIC or FIN", "Shown [S1234567D] at the desk.").cues("nric")
        .format(Format::checked(r"[STFG]\d{7}[A-Z]", check::sg_nric).prefix(1).alone(r"[STFG]\d{7}[A-Z]")),
    number("hk_identity_number", ID, "Hong Kong identity number", "HKID [A1234563]").cues("hkid")
        .format(Format::checked(r"[A-Z]{1,2}\d{6}[0-9A]", check::hk_identity)),
    number("tw_identity_number", ID, "Taiwanese identity number", "National ID [A123456789]").cues("nationalid")
        .format(Format::checked(r"[A-Z][1289]\d{8}", check::tw_identity).prefix(2)),
    number("th_identity_number", ID, "Thai identity number", "Shown [1-2345-45678-78-1] at the desk.").cues("thaiid")
        .format(Format::checked(r"[1-8]\d{12}", check::th_identity).prefix(1).alone(r"[1-8]-\d{4}-\d{5}-\d\d-\d")),
    number("au_tax_file_number", TAX, "Australian tax file number", "TFN [123 456 782]").cues("tfn taxfilenumber")
        .format(Format::checked(r"\d{9}", check::au_tax_file)),
    number("au_medicare_number", HEALTH, "Australian Medicare number", "Medicare [2123 45670 1]").cues("medicare")
        .format(Format::checked(r"[2-6]\d{9}", check::au_medicare).check_at(2, 1).prefix(1)),
    number("nz_ird_number", TAX, "New Zealand tax number", "IRD [49-091-850]").cues("ird? irdnumber")
        .format(Format::checked(r"\d{8,9}", check::nz_ird)),
];
