//! Entities that belong to no one country. Cues are in English, German, French, Spanish and Portuguese.

use super::Kind::*;
use super::Scope::{OnRequest, WithPerson};
use super::{Format, Spec, checks};

#[rustfmt::skip]
pub const COMMON: &[Spec] = &[
    // People
    Spec::new("person_name", FullName, "A person's name, or part of one", "Please ask [Maria Keller] about it.")
        .cues("fullname personname legalname cardholder cardholdername nameoncard accountholder accountholdername nextofkin emergencycontact vollstaendigername vollername ansprechpartner kontoinhaber kundenname nomcomplet nomprenom nombrecompleto nombreyapellidos nomecompleto \
               name? names? displayname? nom? nombre? nome? titular? titulaire? contact? signature? signedby? createdby? updatedby? modifiedby? approvedby? assignedto?"),
    Spec::new("first_name", GivenName, "A given or middle name", "first_name: [Maria]").within("person_name")
        .cues("firstname firstnames fname givenname givennames forename forenames middlename middlenames mname middleinitial nickname preferredname namefirst firstnm frstnm vorname vornamen zweitername prenom prenoms primernombre segundonombre nombredepila primeironome nomedomeio first? middle? given? fn?"),
    Spec::new("last_name", FamilyName, "A family name", "last_name: [Keller]").within("person_name")
        .cues("lastname lname surname familyname maidenname birthname namelast lastnm nachname familienname zuname geburtsname nomdefamille nomdenaissance apellido apellidos apellidopaterno apellidomaterno sobrenome apelido ultimonome last? maiden? family? ln?"),
    Spec::new("email_address", Email, "An e-mail address", "Write to [maria@example.com] today.")
        .cues("email emails emailaddress emailaddresses emailaddr emailid mailaddress emailadresse mailadresse courriel adresseemail adressemail correo correoelectronico correioeletronico enderecodeemail mail?"),
    Spec::new("phone_number", Phone, "A telephone or fax number, from any country", "Call [+44 20 7946 0318] today.")
        .cues("phone phones phonenumber telephone tel telno cellphone mobilephone mobilenumber homephone workphone faxnumber msisdn whatsapp landline contactnumber contactno telefon telefonnummer telefonnr telnr rufnummer handynummer mobilnummer telefax numerodetelephone telefono numerodetelefono telefone tfno tlf telf celular telemovel \
               mobile? cell? fax? mob? ph? call? calls? called? calling? callback? dial? reach? reached? text? sms? contact? handy? mobil? portable? movil? fone? desk?"),
    Spec::new("street_address", Street, "A street address or post office box", "She lives at [12 Harbour Road] now.")
        .cues("street streetaddress streetname addressline homeaddress mailingaddress postaladdress billingaddress shippingaddress deliveryaddress residentialaddress housenumber hausnummer strasse anschrift wohnanschrift rue adressepostale calle domicilio endereco logradouro morada rua \
               address? addresses? addr? residence? adresse? direccion?"),
    Spec::new("birth_date", BirthDate, "A date of birth", "She was born on [14 March 1985].")
        .cues("birthdate dateofbirth dob birthday birthdt bday born bornon datebirth geburtsdatum geburtstag geboren geborenam geb gebdatum gebdat datedenaissance datenaissance neele nele fechadenacimiento fechanacimiento nacidoel nacidael datadenascimento datanascimento dtnascimento dtnasc datanasc fecnac fechanac datenaiss brthdt birthmonth monthofbirth dayofbirth dobmonth dobday fnac? ddn? birth? naissance? nacimiento? nascimento?"),
    Spec::new("username", Username, "A user name or @handle", "Follow [@mkeller85] for more.")
        .cues("username usernames loginname screenname userhandle gamertag twitterhandle samaccountname benutzername nutzername nomdutilisateur nomutilisateur nombredeusuario nombreusuario nomedeusuario login? handle? twitter? instagram? skype? user? usuario? benutzer? identifiant? pseudo?"),
    Spec::new("url", Url, "A web address", "See [https://example.com/u/maria] for more.")
        .cues("url? website? homepage? linkedin? profileurl?"),
    Spec::new("biometric_identifier", Code, "A biometric record's identifier", "Biometric ID: [BIO-48213977]")
        .cues("biometricid biometricidentifier fingerprintid voiceprintid faceid biometric?"),

    // Identity documents; `national.rs` has those of single countries.
    Spec::new("national_id", Code, "Any national identity or social insurance number", "National ID: [K48213977]")
        .cues("nationalid nationalidentity nationalidentification nationalidentitynumber identitycard identitynumber identitydocument idcard governmentid citizenid personalid personalidentitynumber socialinsurance ausweisnummer ausweis cartedidentite cni cedula documentodeidentidad identidade pis? idnumber? identificationnumber? rg?"),
    Spec::new("tax_id", Code, "Any tax number", "Tax ID: [482-139-771]")
        .cues("taxid taxnumber taxno taxidentification taxpayerid taxpayeridentification taxpayernumber taxreference vatnumber vatid vatno steuernummer ustid tin?"),
    Spec::new("passport_number", Code, "Any passport number", "Passport no. [X4821397]")
        .cues("passport passportnumber reisepass reisepassnummer passnummer passeport pasaporte passaporte"),
    Spec::new("driver_license_number", Code, "Any driving licence number", "Driver's license [D482-1397-7120]")
        .cues("driverlicense driverslicense driverlicence driverslicence drivinglicence drivinglicense dlnumber dlno fuehrerschein fuehrerscheinnummer fuhrerschein permisdeconduire licenciadeconducir permisodeconducir cnh drivers? dl?"),
    Spec::new("license_number", Code, "A professional licence or certificate number", "Nursing license number [RN-482139]")
        .cues("licensenumber licencenumber licenseno licenceno certificatenumber certificatelicensenumber registrationnumber permitnumber visanumber barnumber license? licence? certificate?"),
    Spec::new("health_insurance_number", Code, "Any health plan or insurance number", "Health plan number [HP48213977]")
        .cues("healthplan healthplanid healthplanbeneficiary beneficiarynumber beneficiaryid healthinsurance healthcard healthid insuranceid insurancenumber policynumber policyno subscriberid medicaid versichertennummer versicherungsnummer numerodassure numerodeutente tarjetasanitaria poliza apolice insurance? policy?"),
    Spec::new("medical_record_number", Code, "A medical record or patient number", "MRN [00482139]")
        .cues("mrn medicalrecord medicalrecordnumber medicalid patientnumber patientno hospitalnumber chartnumber patientennummer numerodepatient historiaclinica numerodehistoria prontuario nhc? patientid? recordnumber?"),

    // Accounts
    Spec::new("account_number", Code, "A bank or other account number", "Account number [48213977120]")
        .cues("accountnumber accountno accountnum acctnumber acctno acctnum bankaccount bban checkingaccount savingsaccount loannumber kontonummer numerodecompte numerodecuenta numerodaconta contabancaria ktonr chavepix rib? account? acct? accountid? konto? compte? cuenta? conta?"),
    Spec::new("customer_id", Code, "A customer, member or student number", "Customer ID: [C-482139]")
        .cues("customernumber customerno clientnumber membernumber membershipnumber loyaltynumber loyaltycard frequentflyer studentnumber kundennummer kundennr kdnr mitgliedsnummer matrikelnummer numeroclient numerodeclient numerodecliente customerid? clientid? memberid? membershipid? studentid? userid?"),
    Spec::new("employee_id", Code, "An employee number", "Employee ID: [E48213]")
        .cues("employeenumber employeeno staffnumber badgenumber payrollnumber personalnummer personalnr persnr mitarbeiternummer matricule numerodeempleado employeeid? managerid? supervisorid? approverid? reportsto? empid? staffid? badgeid? badge?"),
    Spec::new("case_number", Code, "A court case, application or claim number", "Application no. [48213/09] was lodged.")
        .cues("casenumber caseno docketnumber docketno applicationno applicationnos applicationnumber claimnumber claimno inmatenumber aktenzeichen numerodedossier expediente docket? caseid? claimid?"),
    Spec::new("credit_card_number", Card, "A payment card number", "Paid with [4242 4242 4242 4242] today.")
        .cues("creditcard creditcardnumber cardnumber cardno cardnum debitcard paymentcard ccnumber ccnum ccn kreditkarte kreditkartennummer kartennummer cartebancaire cartedecredit numerodecarte tarjetadecredito numerodetarjeta cartaodecredito numerodocartao card? cc? pan? visa? mastercard? amex? carte? tarjeta? cartao?"),
    Spec::new("card_security_code", Digits, "A card's security code", "CVV: [482]")
        .cues("cvv cvc cardsecuritycode cardverificationvalue securitycode? kartenpruefnummer cryptogramme"),
    Spec::new("iban_code", Iban, "An international bank account number", "Pay to [DE89 3704 0044 0532 0130 00] today.")
        .cues("iban ibancode"),
    Spec::new("swift_code", Code, "A bank's SWIFT or BIC code", "SWIFT: [DEUTDEFF500]")
        .cues("swiftcode swiftbic biccode swift? bic?").format(Format::of("[A-Z]{6}[A-Z0-9]{2}([A-Z0-9]{3})?")),
    Spec::new("bank_routing_number", Code, "Any bank routing or sort code", "Sort code [20-48-13]")
        .cues("routingnumber bankrouting sortcode bsb blz bankleitzahl transitnumber ifsc routing?"),
    Spec::new("crypto_wallet", Token, "A Bitcoin or Ethereum address", "Send to [0x52908400098527886E0F7030069857D2E4169EE7] now.")
        .cues("walletaddress bitcoinaddress btcaddress ethaddress ethereumaddress wallet?"),

    // Devices and vehicles
    Spec::new("ip_address", Ip, "An IPv4 or IPv6 address", "Login from [203.0.113.7] failed.")
        .cues("ipaddress ipaddr clientip remoteip remoteaddr sourceip srcip ipadresse adresseip direccionip enderecoip ip? ipv?"),
    Spec::new("mac_address", Mac, "A network card's address", "Device [00:1A:2B:3C:4D:5E] joined.")
        .cues("macaddress macaddr macadresse adressemac bssid mac?"),
    Spec::new("imei_hardware_id", Code, "A mobile phone's IMEI", "IMEI [490154203237518]").within("device_id")
        .cues("imei").format(Format::checked(r"\d{15}", checks::luhn).alone(r"\d\d-\d{6}-\d{6}-\d")),
    Spec::new("imsi_subscriber_id", Code, "A SIM card's IMSI or ICCID", "IMSI [310150123456789]").within("device_id")
        .cues("imsi iccid"),
    Spec::new("device_id", Code, "A device's serial or advertising number", "Device ID: [SN-48213977]")
        .cues("deviceidentifier deviceserial advertisingid idfa gaid udid androidid deviceid? serialnumber?"),
    Spec::new("vehicle_identification_number", Code, "A vehicle's VIN", "The car [1M8GDM9AXKP042788] was sold.")
        .cues("vin vehicleidentification vehicleidentifier chassisnumber fahrgestellnummer vehicleid?")
        .format(Format::checked("[A-HJ-NPR-Z0-9]{17}", checks::vin).check_at(9, 1).alone(r"[A-HJ-NPR-Z0-9][A-HJ-NPR-Z][A-HJ-NPR-Z0-9]{11}\d{4}")),
    Spec::new("license_plate", Code, "A vehicle's number plate", "License plate [7ABC482]")
        .cues("licenseplate licenceplate numberplate platenumber vehicleregistration kennzeichen immatriculation plate? matricula? placa?"),

    // Secrets
    Spec::new("password", Password, "A password or passphrase", "password: [tr0ub4dor]")
        .cues("password passwd pwd passphrase passcode passwordhash passwort kennwort motdepasse contrasena senha"),
    Spec::new("pin", Digits, "A PIN or one-time code", "PIN: [4821]")
        .cues("pinnumber otp onetimecode verificationcode geheimzahl pin?"),
    Spec::new("generic_key", Token, "Any API key, token, cookie or secret", "api_key=[f3Kq9ZpL2mXv8RtY]")
        .cues("apikey apitoken apisecret accesstoken authtoken refreshtoken sessiontoken idtoken secretkey accesskey secretaccesskey clientsecret bearer token? secret? authorization? cookie? sessionid? phpsessid jsessionid"),
    Spec::new("jwt", Token, "A JSON Web Token", "Got [eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiI0MiJ9.c2lnbmF0dXJl] back.").within("generic_key").cues("jwt?"),
    Spec::new("private_key", Other, "A private key in PEM form", "[-----BEGIN PRIVATE KEY-----\nbm90IGEga2V5\n-----END PRIVATE KEY-----]").cues("privatekey"),
    Spec::new("aws_access_key", Token, "An AWS access key id", "Use [AKIAIOSFODNN7EXAMPLE] here.").within("generic_key"),
    Spec::new("github_token", Token, "A GitHub or GitLab token", "Use [ghp_exampleexampleexample00] here.").within("generic_key"),
    Spec::new("google_data", Token, "A Google API key or token", "Use [AIzaExampleExampleExample00] here.").within("generic_key"),
    Spec::new("slack_secrets", Token, "A Slack token", "Use [xoxb-example-example-000] here.").within("generic_key"),
    Spec::new("stripe_api_key", Token, "A Stripe key", "Use [sk_test_exampleexample00] here.").within("generic_key"),
    Spec::new("sendgrid_credentials", Token, "A SendGrid key", "Use [SG.exampleexample.exampleexample00] here.").within("generic_key"),
    Spec::new("square_api_key", Token, "A Square token", "Use [sq0atp-exampleexample000] here.").within("generic_key"),
    Spec::new("facebook_data", Token, "A Facebook token", "Use [EAACEdEexampleexample000] here.").within("generic_key"),
    Spec::new("twilio_data", Token, "A Twilio key or account id", "Use [SK0000000000000000000000000000abcd] here.").within("generic_key")
        .format(Format::of("(SK|AC)[0-9A-F]{32}").alone("(SK|AC)[0-9a-f]{32}")),

    // Places
    Spec::new("postal_code", Postcode, "A postcode", "Postcode: [SW1A 1AA]").scope(WithPerson)
        .cues("postalcode postcode plz postleitzahl codepostal codigopostal cep postal? cp?")
        .format(Format::of("[A-Z0-9]{3,10}").alone(r"[A-Z]{1,2}\d[A-Z0-9]? \d[ABD-HJLNP-UW-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d")),
    Spec::new("us_zip_code", Postcode, "A US ZIP code", "Boston, MA [02155]").scope(WithPerson).within("postal_code").cues("zipcode zip"),
    Spec::new("gps_coordinates", Coordinate, "A latitude and longitude", "Seen at [42.36877, -71.15168] today.").scope(WithPerson)
        .cues("coordinates coordinate coords gps latlon latlng latlong geolocation koordinaten coordonnees coordenadas"),
    Spec::new("latitude", Coordinate, "A latitude", "latitude: [42.36877]").scope(WithPerson).within("gps_coordinates").cues("latitude lat breitengrad latitud"),
    Spec::new("longitude", Coordinate, "A longitude", "longitude: [-71.15168]").scope(WithPerson).within("gps_coordinates").cues("longitude lon lng long? laengengrad longitud"),
    Spec::new("google_olc", Other, "A plus code", "Meet at [8FVC9G8F+6X] today.").scope(WithPerson)
        .cues("pluscode").format(Format::of("[2-9CFGHJMPQRVWX]{10,11}").alone(r"[2-9CFGHJMPQRVWX]{8}\+[2-9CFGHJMPQRVWX]{2,3}")),
    Spec::new("location", Other, "A town, county, state or country", "She moved to [Portugal] last year.").scope(OnRequest)
        .cues("country countryname province stateprovince stateprovincename countryregion countryregionname bundesland pays pais provincia location? region? land?"),
    Spec::new("city", Other, "A town, district or county", "city: [Leeds]").scope(OnRequest).within("location")
        .cues("city cityname town village suburb county countyname district municipality birthplace placeofbirth stadt ort wohnort geburtsort ville commune ciudad localidad municipio cidade bairro"),
    Spec::new("us_state", Other, "A US state", "She moved to [Nebraska] last year.").scope(OnRequest).within("location").cues("state? statename?"),

    // Left alone unless a policy asks
    Spec::new("date", Date, "Any other date", "Admitted on [2021-03-14] at noon.").scope(OnRequest).cues("date? dt? datum? fecha?"),
    Spec::new("datetime", Date, "A date with a time", "Sent [2021-03-14T10:30:00Z] today.").scope(OnRequest).within("date").cues("datetime? timestamp?"),
    Spec::new("time", Other, "A time of day", "Meet at [10:30] today.").scope(OnRequest)
        .format(Format::of(r"\d{3,6}([AP]M)?").alone(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?( ?[AaPp][Mm])?")),
    Spec::new("age", Other, "A person's age", "She is [93] years old.").scope(OnRequest).cues("age aged ageyears ageinyears alter edad idade"),
    Spec::new("gender", Other, "A gender", "gender: [female]").scope(OnRequest).cues("gender geschlecht genero"),
    Spec::new("sex", Other, "A sex", "sex: [F]").scope(OnRequest).within("gender").cues("sex sexe sexo"),
    Spec::new("ethnicity", Other, "An ethnicity", "ethnicity: [Hispanic]").scope(OnRequest).cues("ethnicity ethnicgroup ethnicorigin etnia"),
    Spec::new("race", Other, "A race", "race: [Asian]").scope(OnRequest).within("ethnicity").cues("race raza raca"),
    Spec::new("nationality", Other, "A nationality", "nationality: [Irish]").scope(OnRequest).cues("nationality citizenship staatsangehoerigkeit nationalite nacionalidad nacionalidade"),
    Spec::new("religious_belief", Other, "A religion", "religion: [Sikh]").scope(OnRequest).cues("religion religiousbelief faith konfession religiao"),
    Spec::new("political_view", Other, "A political view or union membership", "political view: [liberal]").scope(OnRequest).cues("politicalview politicalaffiliation politicalparty tradeunion unionmembership"),
    Spec::new("sexuality", Other, "A sexual orientation", "sexual orientation: [bisexual]").scope(OnRequest).cues("sexuality sexualorientation"),
    Spec::new("blood_type", Other, "A blood group", "blood type: [AB]").scope(OnRequest).cues("bloodtype bloodgroup blutgruppe"),
    Spec::new("marital_status", Other, "A marital status", "marital status: [married]").scope(OnRequest).cues("maritalstatus marital familienstand etatcivil estadocivil"),
    Spec::new("language", Other, "A person's language", "native language: [Welsh]").scope(OnRequest).cues("language nativelanguage muttersprache langue idioma"),
    Spec::new("education", Other, "A level of education", "education: [doctorate]").scope(OnRequest).cues("education educationlevel"),
    Spec::new("job_title", Other, "An occupation", "occupation: [nurse]").scope(OnRequest).cues("jobtitle occupation profession beruf profesion profissao"),
    Spec::new("employment_status", Other, "An employment status", "employment status: [retired]").scope(OnRequest).cues("employmentstatus"),
    Spec::new("organization_name", Other, "A company or employer", "employer: [Acme]").scope(OnRequest)
        .cues("company companyname organization organizationname organisation organisationname employer businessname firma firmenname unternehmen arbeitgeber entreprise societe empresa"),
    Spec::new("domain_name", Other, "A domain name", "domain: [example.com]").scope(OnRequest).cues("domain domainname"),
    Spec::new("hostname", Other, "A host's name", "hostname: [db1.example.com]").scope(OnRequest).within("domain_name").cues("hostname fqdn host?"),
    Spec::new("uuid", Token, "A UUID", "Row [550e8400-e29b-41d4-a716-446655440000] changed.").scope(OnRequest)
        .format(Format::of("[0-9A-F]{32}").alone("[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")),
    Spec::new("md5", Token, "An MD5 digest", "Sum [d41d8cd98f00b204e9800998ecf8427e] matches.").scope(OnRequest)
        .format(Format::of("[0-9A-F]{32}").alone("[0-9a-fA-F]{32}")),
    Spec::new("sha256", Token, "A SHA-256 digest", "Sum [e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855] matches.").scope(OnRequest)
        .format(Format::of("[0-9A-F]{64}").alone("[0-9a-fA-F]{64}")),
    Spec::new("sha512", Token, "A SHA-512 digest", "Sum [cf83e1357eefb8bdf1542850d66d8007d620e4050b5715dc83f4a921d36ce9ce47d0d13c5d85f2b0ff8318d2877eec2f63b931bd47417a81a538327af927da3e] matches.").scope(OnRequest)
        .format(Format::of("[0-9A-F]{128}").alone("[0-9a-fA-F]{128}")),

    Spec::new("us_social_security_number", Ssn, "US Social Security number", "Her SSN is [512-40-8837].").within("national_id")
        .cues("ssn ssns ssnumber socialsecurity socialsecuritynumber socsec socialsec social?"),
];
