//! One line on the terminal that follows long work.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const STEPS: u64 = 1000;

/// Draws on standard error if that is a terminal, and wipes its line when dropped.
#[derive(Default)]
pub struct Bar(Option<ProgressBar>);

impl Bar {
    /// Shows a share from 0 to 1, and what is being done.
    pub fn show(&mut self, share: f64, text: &str) {
        let bar = self.0.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{bar:24} {wide_msg}");
            ProgressBar::new(STEPS)
                .with_style(style.expect("the template is sound"))
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_position((share * STEPS as f64) as u64);
        bar.set_message(text.to_owned());
    }

    /// Makes way for other output.
    pub fn wipe(&mut self) {
        self.0 = None;
    }
}
