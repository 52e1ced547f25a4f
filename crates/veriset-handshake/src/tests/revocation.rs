//! Revocation lists.

use super::groups::{LINE_ENDINGS, damaged, with_field};
use super::*;
use crate::Error;
use crate::revoked::Revoked;

#[test]
fn a_revoked_member_loses_that_group_alone() {
    let (chess, choir) = (authority("chess"), authority("choir"));
    let list = chess.revoke(None, &[pseudonym("bob")], tomorrow()).unwrap();
    let alice = member_with("alice", &[&chess, &choir], &[&list], 4).unwrap();
    let bob = member("bob", &[&chess, &choir], 4);
    assert_eq!([shared(&alice, &bob), shared(&bob, &alice)], [["choir"], ["choir"]]);
    assert!(shared(&alice, &member("bob", &[&chess], 4)).is_empty());
    assert_eq!(shared(&alice, &member("carol", &[&chess, &choir], 4)), ["chess", "choir"]);
}

#[test]
fn the_newest_list_counts_and_keeps_earlier_entries() {
    let chess = authority("chess");
    let old = chess.revoke(None, &[pseudonym("bob")], SystemTime::UNIX_EPOCH).unwrap();
    let new = chess.revoke(Some(&old), &["carol", "bob"].map(pseudonym), tomorrow()).unwrap();
    let renewed = chess.revoke(Some(&new), &[], tomorrow()).unwrap();
    assert_eq!([&old, &new, &renewed].map(|list| (list.number(), list.count())), [(1, 1), (2, 2), (3, 2)]);
    assert!(renewed.contains(&pseudonym("bob")) && !renewed.contains(&pseudonym("alice")));
    for lists in [[&old, &new], [&new, &old], [&new, &new]] {
        let alice = member_with("alice", &[&chess], &lists, 1).unwrap();
        assert!(shared(&alice, &member("carol", &[&chess], 1)).is_empty());
    }
    assert_eq!(member_with("alice", &[&chess], &[&old], 1).unwrap_err(), Error::ExpiredList("chess".into()));
    let fork = chess.revoke(Some(&old), &[], tomorrow()).unwrap();
    assert_eq!(
        member_with("alice", &[&chess], &[&new, &fork], 1).unwrap_err(),
        Error::ConflictingLists("chess".into(), 2)
    );
}

#[test]
fn a_list_that_expires_later_silences_its_group() {
    let (chess, choir) = (authority("chess"), authority("choir"));
    let list = chess.revoke(None, &[], tomorrow()).unwrap();
    let mut alice = member_with("alice", &[&chess, &choir], &[&list], 3).unwrap();
    for slot in &mut std::sync::Arc::get_mut(&mut alice.0).unwrap().slots {
        slot.expires -= 86_400;
    }
    assert_eq!(alice.check_lists(), Err(Error::ExpiredList("chess".into())));
    assert_eq!(shared(&alice, &member("bob", &[&chess, &choir], 3)), ["choir"]);
}

#[test]
fn another_groups_list_is_refused() {
    let (chess, choir) = (authority("chess"), authority("choir"));
    let [ours, theirs] = [&chess, &choir].map(|group| group.revoke(None, &[pseudonym("bob")], tomorrow()).unwrap());
    assert_eq!(member_with("alice", &[&chess], &[&theirs], 1).unwrap_err(), Error::ForeignList);
    assert_eq!(chess.revoke(Some(&theirs), &[], tomorrow()), Err(Error::ForeignList));
    let our_id = ours.to_text().lines().nth(1).unwrap()["id: ".len()..].to_owned();
    let relabelled = RevocationList::from_text(&with_field(&theirs.to_text(), "id", &our_id)).unwrap();
    assert_eq!(member_with("alice", &[&chess], &[&relabelled], 1).unwrap_err(), Error::ForgedList("chess".into()));
}

#[test]
fn a_list_has_one_text_and_any_change_is_noticed() {
    let chess = authority("chess");
    let list = chess.revoke(None, &["bob", "carol"].map(pseudonym), tomorrow()).unwrap();
    let text = list.to_text();
    assert_eq!((RevocationList::from_text(&text).as_ref(), text.contains("carol")), (Ok(&list), false));
    for ending in LINE_ENDINGS {
        assert_eq!(RevocationList::from_text(&text.replace('\n', ending)).unwrap(), list);
    }
    assert!(
        damaged(&text)
            .all(|text| RevocationList::from_text(&text).and_then(|list| list.verify(chess.group())).is_err())
    );

    let lines: Vec<_> = text.lines().collect();
    let reordered = |order: [usize; 7]| order.map(|line| lines[line]).join("\n");
    let cases = [
        (reordered([0, 1, 2, 3, 5, 4, 6]), 6),
        (reordered([0, 1, 2, 3, 4, 4, 6]), 6),
        (with_field(&text, "number", "01"), 3),
        (with_field(&text, "number", "01").replace('\n', "\r"), 3),
        (text.replace('\n', "\n\n"), 2),
        (with_field(&text, "expires", &u64::MAX.to_string()), 4),
    ];
    for (text, expected) in cases {
        assert!(matches!(RevocationList::from_text(&text), Err(Error::Damaged { line, .. }) if line == expected));
    }
}

#[test]
fn a_list_expires_by_the_last_second_of_the_year_9999() {
    let (chess, last) = (authority("chess"), 253_402_300_799);
    let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    for (asked, given) in [(1, 1), (last, last), (last + 1, last)] {
        let text = chess.revoke(None, &[], at(asked)).unwrap().to_text();
        assert_eq!(RevocationList::from_text(&text).unwrap().expires(), at(given));
        let later = RevocationList::from_text(&with_field(&text, "expires", &(last + 1).to_string()));
        assert!(matches!(later, Err(Error::Damaged { line: 4, .. })));
    }
}

#[test]
fn a_list_cannot_outgrow_its_limit() {
    let chess = authority("chess");
    let names: Vec<_> = (0..RevocationList::MAX_ENTRIES).map(|i| pseudonym(&i.to_string())).collect();
    let full = chess.revoke(None, &names, tomorrow()).unwrap();
    assert_eq!(chess.revoke(Some(&full), &[pseudonym("bob")], tomorrow()), Err(Error::ListFull));
    let longer = full.to_text().replace("signature:", &format!("revoked: {}8=\nsignature:", "/".repeat(42)));
    assert_eq!(RevocationList::from_text(&longer), Err(Error::ListFull));
}

#[test]
fn the_constant_time_table_agrees_with_the_lists() {
    let groups = ["chess", "choir"].map(authority);
    let names: Vec<_> = (0..3000).map(|i| pseudonym(&i.to_string())).collect();
    let lists =
        [(0, 0..2000), (1, 1990..2010)].map(|(i, range)| groups[i].revoke(None, &names[range], tomorrow()).unwrap());
    let table = Revoked::new(&lists.each_ref());
    for (list, name) in lists.iter().flat_map(|list| names.iter().map(move |name| (list, name))) {
        assert_eq!(bool::from(table.contains(list.group_id(), &name.padded())), list.contains(name));
    }
}
