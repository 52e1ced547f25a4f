//! Which of one issuer's lists may follow which.

use std::time::{SystemTime, UNIX_EPOCH};

use veriset_records::{Coverage, Period};

use crate::error::ListError;

/// Every certificate that `held` covers must stay covered, by a list that is no older. `given` names `missing` fewer
/// serials, which only a newer list may do.
pub(crate) fn check(
    held: &Coverage,
    given: &Coverage,
    missing: u64,
    now: SystemTime,
    reshape: bool,
) -> Result<(), ListError> {
    let now = now.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64);
    let refuse_older = |scope: String, new: Period, old: Period| {
        // The issuer may have restarted its numbers, or have dated the published list wrongly.
        let is_doubtful = new.as_of > old.as_of || old.as_of > now;
        if reshape && is_doubtful { Ok(()) } else { Err(ListError::Older { scope, is_doubtful }) }
    };
    let added: Vec<_> = given.scopes().iter().filter(|new| held.scope_like(new).is_none()).collect();
    let mut is_newer = false;
    for old in held.scopes() {
        let same = given.scope_like(old);
        let overlapping = added.iter().copied().filter(|new| new.overlaps(old));
        for new in same.into_iter().chain(overlapping) {
            if new.age(old).is_lt() {
                refuse_older(new.to_string(), new.period(), old.period())?;
            }
            is_newer |= new.age(old).is_gt();
        }
        if same.is_some() {
            continue;
        }
        // Lists of other scopes can take its place, as when one list replaces several parts.
        if old.is_within(given.scopes().iter().filter(|new| new.age(old).is_gt())) {
            is_newer = true;
            continue;
        }
        match given.scopes().iter().find(|new| new.overlaps(old) && new.age(old).is_le()) {
            Some(new) if old.is_within(given.scopes()) => refuse_older(new.to_string(), new.period(), old.period())?,
            _ if reshape => {}
            _ => return Err(ListError::DroppedScope { scope: old.to_string() }),
        }
    }
    if missing > 0 && !is_newer && !reshape { Err(ListError::Shorter { missing }) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    /// For each of nine scopes, the date of its list if there is one.
    type Lists = [Option<i64>; 9];
    /// Only end entities, only authorities, or both; and no distribution point, or one of two.
    const KINDS: [&[u8]; 3] = [&[0x81, 1, 0xff], &[0x82, 1, 0xff], &[]];
    const POINTS: [&[u8]; 3] = [&[], b"\xa0\x05\xa0\x03\x86\x01a", b"\xa0\x05\xa0\x03\x86\x01b"];

    fn coverage(lists: &Lists) -> Coverage {
        let framed = |bytes: &[u8]| [&[bytes.len() as u8], bytes].concat();
        let mut scopes = Vec::new();
        for (scope, date) in lists.iter().enumerate().filter_map(|(scope, date)| Some((scope, (*date)?))) {
            scopes.push(([&[0x30][..], &framed(&[POINTS[scope / 3], KINDS[scope % 3]].concat())].concat(), date));
        }
        scopes.sort();
        let encode = |(scope, date): &(Vec<u8>, i64)| [&scope[..], &[], &date.to_be_bytes(), &[]].map(framed).concat();
        Coverage::from_bytes(&[vec![1, 2, 0x30, 0, 0], scopes.iter().flat_map(encode).collect()].concat()).unwrap()
    }

    /// For each kind of certificate and each point that it may name, the date of the newest list that covers it.
    fn newest(lists: &Lists) -> Vec<Option<i64>> {
        let of = |kind: usize, point: usize| {
            let covers = |scope: &usize| [2, kind].contains(&(scope % 3)) && [0, point].contains(&(scope / 3));
            (0..9).filter(covers).filter_map(|scope| lists[scope]).max()
        };
        (0..6).map(|certificate| of(certificate % 2, certificate / 2)).collect()
    }

    #[test]
    fn lists_pass_only_if_no_certificate_falls_back_and_always_if_all_move_on() {
        let (mut random, mut outcomes) = (StdRng::seed_from_u64(1), [0; 2]);
        for _ in 0..20_000 {
            let mut draw = |dates: std::ops::Range<i64>| -> Lists {
                std::array::from_fn(|_| random.random_bool(0.25).then(|| random.random_range(dates.clone())))
            };
            let (held, given) = (draw(1..4), draw(2..6));
            let passes = check(&coverage(&held), &coverage(&given), 0, SystemTime::now(), false).is_ok();
            let none_falls_back = newest(&held).iter().zip(newest(&given)).all(|(before, after)| after >= *before);
            let all_are_newer = given.iter().flatten().all(|date| Some(date) > held.iter().flatten().max());
            assert!(if passes { none_falls_back } else { !(none_falls_back && all_are_newer) }, "{held:?} {given:?}");
            assert_eq!(check(&coverage(&held), &coverage(&held), 0, SystemTime::now(), false), Ok(()));
            outcomes[usize::from(passes)] += 1;
        }
        assert!(outcomes.iter().all(|&count| count > 2000), "{outcomes:?}");
    }

    #[test]
    fn a_list_dated_in_the_future_can_be_overruled() {
        let at = |date| coverage(&std::array::from_fn(|scope| (scope == 2).then_some(date)));
        let overrule = |now| check(&at(9), &at(5), 0, UNIX_EPOCH + std::time::Duration::from_secs(now), true);
        assert_eq!(overrule(8), Ok(()));
        assert!(matches!(overrule(9), Err(ListError::Older { is_doubtful: false, .. })));
    }
}
