//! A stage takes as many steps as it announces.

use std::ops::ControlFlow;
use std::sync::Mutex;

use veriset_accumulator::Progress;

use super::*;

/// The total and the steps done of each stage.
#[derive(Default)]
struct Stages(Mutex<Vec<(Option<u64>, u64)>>);

impl Progress for Stages {
    fn begin(&self, _: &'static str, total: Option<u64>) {
        self.0.lock().unwrap().push((total, 0));
    }

    fn advance(&self, steps: u64) -> ControlFlow<()> {
        self.0.lock().unwrap().last_mut().unwrap().1 += steps;
        ControlFlow::Continue(())
    }
}

impl Stages {
    fn counted(self) -> Vec<(u64, u64)> {
        self.0.into_inner().unwrap().into_iter().filter_map(|(total, done)| Some((total?, done))).collect()
    }
}

#[test]
fn setting_up_changing_and_updating_end_at_their_totals() {
    let (case, stages) = (with_secret(Bilinear::with_subset_limit(2)), Stages::default());
    let mut set = Accumulator::with_capacity(&*case.scheme, 7, &["a", "b"], case.secret(), &stages).unwrap();
    let witness = set.prove(&["a", "b"], case.secret(), &()).unwrap();
    witness.update(&set.add(&["c", "d", "e"], case.secret(), &stages).unwrap(), &stages).unwrap();
    // The powers, two hashes, three more, their aid, and two proofs across three elements.
    assert_eq!(stages.counted(), [8, 2, 3, 3, 6].map(|total| (total, total)));
}

#[test]
fn checking_powers_ends_near_its_total() {
    let ceremony = ekzg_trusted_setup::TrustedSetup::default();
    let g1: Vec<_> = ceremony.g1_monomial[..20].iter().map(|power| power.to_compressed()).collect();
    let g2: Vec<_> = ceremony.g2_monomial[..2].iter().map(|power| power.to_compressed()).collect();
    let stages = Stages::default();
    BilinearKzg::import(&g1, &g2, &stages).unwrap();
    assert!(matches!(stages.counted()[..], [(total, done)] if (done..=done + 2).contains(&total)));
}
