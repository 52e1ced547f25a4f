//! Revocation lists.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::groups::{LINE_ENDINGS, damaged, with_field};
use super::*;
use crate::revoked::Revoked;
use crate::{Credential, Error};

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
fn two_lists_go_together_only_if_the_later_has_every_entry_of_the_earlier() {
    let (chess, mut rng) = (authority_at(Suite::LEVEL_112, "chess"), StdRng::seed_from_u64(3));
    let (start, expires) = (chess.revoke(None, &[], tomorrow()).unwrap(), tomorrow());
    let names = |set: u8| (0..4).filter(|i| set >> i & 1 == 1).map(|i| pseudonym(&i.to_string())).collect::<Vec<_>>();
    for _ in 0..60 {
        let [old, new] = [(); 2].map(|()| rng.random_range(0..16u8));
        let earlier = chess.revoke(None, &names(old), expires).unwrap();
        let later = chess.revoke(Some(&start), &names(new), expires).unwrap();
        let dropped = (old & !new).count_ones() as usize;
        let expected =
            (dropped > 0).then(|| Error::DroppedEntries { group: "chess".into(), earlier: 1, later: 2, dropped });
        for lists in [[&earlier, &later], [&later, &earlier]] {
            assert_eq!(member_with("alice", &[&chess], &lists, 1).err(), expected);
        }
        let joined = chess.revoke_after(&[&later, &earlier], &[], expires).unwrap();
        assert_eq!((joined.number(), joined.count()), (3, (old | new).count_ones() as usize));
        member_with("alice", &[&chess], &[&earlier, &joined, &later], 1).unwrap();
    }
}

#[test]
fn a_credential_carries_a_list_whose_entries_outlast_its_expiry() {
    let (chess, choir) = (authority("chess"), authority("choir"));
    let [list, foreign] =
        [&chess, &choir].map(|group| group.revoke(None, &[pseudonym("bob")], SystemTime::UNIX_EPOCH).unwrap());
    let plain = chess.invite(&pseudonym("alice")).unwrap();
    assert_eq!(plain.clone().with_list(foreign).unwrap_err(), Error::ForeignList);
    let text = plain.with_list(list.clone()).unwrap().to_text();
    let read = Credential::from_text(&text).unwrap();
    assert_eq!((read.list(), read.to_text()), (Some(&list), text.clone()));
    let alice = Member::new(&[read], &[], 1).unwrap();
    assert!(shared(&alice, &member("bob", &[&chess], 1)).is_empty());
    assert_eq!(shared(&alice, &member("carol", &[&chess], 1)), ["chess"]);

    assert!(damaged(&text).all(|text| Credential::from_text(&text).is_err()));
    assert!(Credential::from_text(&text[..text.find("\nid: ").unwrap()]).is_err());
    assert!(Credential::from_text(&text.replacen(" 2\n", " 1\n", 1)).is_err());
}

#[test]
fn a_refused_or_unexpected_peer_gets_no_true_tag() {
    let groups = ["chess", "choir"].map(authority);
    let [alice, bob, carol] = ["alice", "bob", "carol"].map(|name| member(name, &groups.each_ref(), 2));
    let mut builder = MemberBuilder::new(pseudonym("alice"), SUITE);
    for group in &groups {
        builder.add_credential(group.invite(&pseudonym("alice")).unwrap()).unwrap();
    }
    builder.refuse(&pseudonym("dave"));
    builder.refuse(&pseudonym("bob"));
    for alice in [builder.build(2).unwrap(), alice.only_with(&pseudonym("carol"))] {
        let (initiator, first) = bob.prepare().initiate(b"");
        let confirming = initiator.reply(&alice.prepare().respond(b"", &first).unwrap().1).unwrap().0;
        assert!(confirming.matched.slots.iter().all(|slot| !bool::from(*slot)));
        assert!(shared(&alice, &bob).is_empty());
        assert_eq!(shared(&alice, &carol), ["chess", "choir"]);
    }
}

#[test]
fn a_list_that_expires_later_silences_its_group() {
    let (chess, choir) = (authority("chess"), authority("choir"));
    let list = chess.revoke(None, &[], tomorrow()).unwrap();
    let mut alice = member_with("alice", &[&chess, &choir], &[&list], 3).unwrap();
    for slot in &mut std::sync::Arc::get_mut(&mut alice.holdings).unwrap().slots {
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
