//! What `digest` and `diff` share while they read: the progress bar, the secret and standard input.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use indicatif::ProgressBar;
use veriset::multiset::{Digester, Event, Secret};
use veriset::{Error, Result};

use crate::output;

/// The progress bar of the reading under way, and whether it has a length.
#[derive(Clone, Default)]
pub(super) struct Gauge(Arc<Mutex<Option<(ProgressBar, bool)>>>);

impl Gauge {
    /// A digester that shows its progress here and prints its notes.
    pub(super) fn digester(&self, secret: Option<&Path>) -> Result<Digester> {
        let gauge = self.clone();
        let digester = Digester::new().watch(move |event| {
            gauge.show(event);
            ControlFlow::Continue(())
        });
        Ok(match secret {
            Some(path) => digester.secret(Secret::read(path)?),
            None => digester,
        })
    }

    fn show(&self, event: Event<'_>) {
        match event {
            Event::Progress { name, done, total, .. } => {
                let mut shown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
                shown.take_if(|(_, has_length)| *has_length != total.is_some());
                let (bar, _) = shown.get_or_insert_with(|| (output::progress(name, total), total.is_some()));
                if !bar.is_hidden() {
                    bar.set_message(name.to_owned());
                    bar.set_length(total.unwrap_or(0));
                    bar.set_position(done);
                }
            }
            Event::Note(note) | Event::Typed(note) => {
                self.clear();
                note_line(note);
            }
            _ => {}
        }
    }

    pub(super) fn clear(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

/// Prints a note on one line, so that no file's name can pass for a verdict.
pub(super) fn note_line(text: impl ToString) {
    output::note(text.to_string().replace('\n', "\\n"));
}

/// A second reading of standard input would find it empty, and give a wrong answer in silence.
pub(super) fn check_standard_input<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let names = ["-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"].map(Path::new);
    match paths.into_iter().filter(|path| names.contains(&path.as_path())).count() {
        0 | 1 => Ok(()),
        _ => Err(Error::input("standard input can be read only once")),
    }
}
