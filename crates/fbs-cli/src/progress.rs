//! Progress and remarks on standard error. Bars show only on a terminal, and vanish when dropped.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn counter(label: &'static str) -> ProgressBar {
    bar(label, "{msg} [{bar:30}] {percent}%")
}

pub fn bytes(label: &'static str) -> ProgressBar {
    bar(label, "{msg} [{bar:30}] {decimal_bytes} of {decimal_total_bytes}")
}

pub fn rotations(label: &'static str) -> ProgressBar {
    bar(label, "{msg} [{bar:30}] {pos} of {len} rotations, {eta} left")
}

/// One line of text that changes.
pub fn line() -> ProgressBar {
    bar("", "{wide_msg}")
}

/// A job's progress, which goes back to none when the job starts again.
pub fn restartable(bar: &ProgressBar, job: fbs_client::Progress) {
    if job.done < bar.position() {
        bar.reset();
    }
    set(bar, job.done, job.total);
}

pub fn set(bar: &ProgressBar, done: u64, total: u64) {
    bar.update(|state| {
        state.set_len(total);
        // Several threads may report, out of order.
        state.set_pos(done.max(state.pos()));
    });
}

pub fn note(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

fn bar(label: &'static str, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    ProgressBar::no_length()
        .with_style(style.progress_chars("=> "))
        .with_message(label)
        .with_finish(ProgressFinish::AndClear)
}
