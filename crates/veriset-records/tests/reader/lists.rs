//! Checksum lists and Debian's indexes.

use crate::*;

fn checksums(text: impl AsRef<[u8]>) -> Result<Vec<String>, Error> {
    entries("SUMS", text, "format=checksums", &[], None)
}

#[test]
fn every_style_of_checksum_list_gives_the_same_entries() {
    let sum = "0f".repeat(32);
    for style in [
        "SUM  dir/a (1) = b.iso\n",
        "SUM dir/a (1) = b.iso",
        "SUM *dir/a (1) = b.iso\r\n",
        "SUM\tdir/a (1) = b.iso\n",
        "SUM  ./dir/a (1) = b.iso\n",
        "# a comment\n\nSHA256 (dir/a (1) = b.iso) = SUM\n",
        "SHA2-256(./dir/a (1) = b.iso)= SUM\n",
        "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nSUM  dir/a (1) = b.iso\n\
         -----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n",
    ] {
        for digits in [sum.clone(), sum.to_uppercase()] {
            assert_eq!(
                checksums(style.replace("SUM", &digits)).unwrap(),
                [format!("dir/a (1) = b.iso={sum}")],
                "{style}"
            );
        }
    }
    for style in [r"\SUM  a\\b\nc\r", r"\SHA256 (a\\b\nc\r) = SUM"] {
        assert_eq!(checksums(style.replace("SUM", &sum)).unwrap(), [format!("a\\b\nc\r={sum}")]);
    }
    assert_eq!(checksums(format!(r"{sum}{sum}   a\n")).unwrap(), [format!(r" a\n={sum}{sum}")]);
}

#[test]
fn what_is_not_a_strong_checksum_is_refused() {
    let sum = "0f".repeat(32);
    for (line, cause) in [
        (format!("{}  a", &sum[..32]), "MD5"),
        (format!("SHA1 (a) = {}", &sum[..40]), "SHA-1"),
        (format!("{}  a", &sum[1..]), "no SHA-2 checksum has 63 digits"),
        (format!("(a) = {sum}"), "not a checksum"),
        (format!("SHA256 (a) = {}", "z".repeat(64)), "not a checksum"),
        (format!("SHA512 (a) = {sum}"), "not a SHA-2"),
        (format!("SHA3-256 (a) = {sum}"), "not a SHA-2"),
        (format!("{sum}  "), "not a checksum"),
        (format!("\\{sum}  a\\x"), "not a checksum"),
        (sum.clone(), "not a checksum"),
    ] {
        assert_says(&checksums(format!("{sum}  fine\n{line}\n")).unwrap_err(), &["SUMS: line 2", cause]);
    }
    let signed = format!("-----BEGIN PGP SIGNED MESSAGE-----\n\n{sum}  a\n-----BEGIN PGP SIGNATURE-----\n");
    assert_says(&checksums(&signed).unwrap_err(), &["cut short"]);
    let whole = signed + "-----END PGP SIGNATURE-----\n";
    assert!(notes("f", &whole, "format=checksums").contains("signature was not checked"));
    assert_says(&checksums(format!("{whole}{sum}  b\n")).unwrap_err(), &["follows the signature"]);
}

#[test]
fn a_debian_index_is_keyed_by_the_name_of_the_download() {
    let index = "Package: a\nFilename: pool/main/a_1_all.deb\nDescription: one\n two\n .\n \n\n# note\nfilename:b.deb \nPackage: b";
    let read = |key, value| entries("Packages", index, "format=deb822", key, value).unwrap();
    let first = r#"a_1_all.deb={"Description":"one\n two\n .","Filename":"pool/main/a_1_all.deb","Package":"a"}"#;
    assert_eq!(read(&[], None)[0], first);
    assert_eq!(read(&[], Some("package")), ["a_1_all.deb=a", "b.deb=b"]);
    assert_eq!(read(&["Filename"], Some("Package")), ["pool/main/a_1_all.deb=a", "b.deb=b"]);
    refused("f", "A: 1\nnonsense\n", "format=deb822", &["line 2", "not a field"]);
    refused("f", "A: 1\n\n orphan: 1\n", "format=deb822", &["line 3", "not a field"]);
    refused("f", "A: 1\n\nB: 1\nb: 2\n", "format=deb822", &["line 3", "repeated"]);
}

#[test]
fn a_lone_carriage_return_adds_no_entry() {
    let sum = "0f".repeat(32);
    refused("f", format!("{sum}  a\n{sum}  x\r{sum}  b\n"), "format=checksums", &["line 2", "carriage return"]);
    refused("f", "A: 1\nB: x\r\rA: 2\n", "format=deb822", &["line 2", "carriage return"]);
    let apart = "A: 1\n\n".repeat(100_000) + &"A: 2\r\r".repeat(100_000);
    refused("f", apart, "format=deb822", &["carriage return"]);
}

/// The batches in which a text is read, when it is cut about every `piece` bytes.
fn batches(text: &str, format: &str, piece: usize) -> Result<Vec<Vec<Vec<u8>>>, Error> {
    let (mut options, mut all) = (options(&format!("format={format}")), Vec::new());
    options.piece = piece.try_into().ok();
    let keep = |rows| {
        all.push(rows);
        Ok::<_, Error>(())
    };
    Elements::open(input("f", text), &options)?
        .map_in_order(|batch| Ok(batch.iter().map(<[u8]>::to_vec).collect()), keep)?;
    Ok(all)
}

#[test]
fn a_list_is_cut_between_its_entries_unless_it_is_signed() {
    let sums = format!("{}  a\n", "0f".repeat(32)).repeat(6);
    let signed = format!(
        "-----BEGIN PGP SIGNED MESSAGE-----\n\n{sums}-----BEGIN PGP SIGNATURE-----\n-----END PGP SIGNATURE-----\n"
    );
    let paragraphs = "A: 1\n b\nC: 2\n\n".repeat(6);
    for (text, format, is_cut) in [
        (&sums, "checksums", true),
        (&signed, "checksums", false),
        (&paragraphs, "deb822", true),
        (&paragraphs.replace('\n', "\r\n"), "deb822", true),
    ] {
        let whole = batches(text, format, 0).unwrap().concat();
        assert_eq!(whole.len(), 6);
        for piece in 1..40 {
            let read = batches(text, format, piece).unwrap();
            assert_eq!((read.concat(), read.iter().all(|batch| batch.len() < 6)), (whole.clone(), is_cut), "{piece}");
        }
    }
}

#[test]
fn a_list_has_only_its_own_columns() {
    let opened = Elements::open(input("f", ""), &options("format=checksums")).unwrap();
    assert_eq!(opened.columns(), ["file", "checksum"]);
    refused("f", "A: 1\n", "format=deb822 columns=a,b", &["no column \"b\""]);
}

#[test]
fn a_paragraph_may_have_16_mib() {
    let text = |length: usize| format!("A: 1\n\nB: 1\nC: {}\n", "x".repeat(length - 8));
    assert_eq!(batches(&text(16 << 20), "deb822", 17 << 20).unwrap().concat().len(), 2);
    refused("f", text((16 << 20) + 1), "format=deb822", &["line 3: the paragraph is longer than the limit of 16 MiB"]);
}

#[test]
fn a_signed_list_may_have_16_mib() {
    let signed = |length: usize| {
        let start = "-----BEGIN PGP SIGNED MESSAGE-----\n\n#";
        let end = format!("\n{}  a\n-----BEGIN PGP SIGNATURE-----\n-----END PGP SIGNATURE-----\n", "0f".repeat(32));
        checksums([start, &"x".repeat(length - start.len() - end.len()), &end].concat())
    };
    assert_eq!(signed(16 << 20).unwrap().len(), 1);
    for length in [(16 << 20) + 1, 17 << 20] {
        assert_says(&signed(length).unwrap_err(), &["the signed list is longer than the limit of 16 MiB"]);
    }
}
