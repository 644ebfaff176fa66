//! Ratios beside their targets, printed as they come, and drawn as a chart.

use std::fmt::{Display, Write};
use std::time::Duration;

#[derive(Default)]
pub struct Scores {
    /// A name, how many times faster Wardian was, and the target.
    gains: Vec<(String, f64, f64)>,
    pub misses: usize,
}

impl Scores {
    /// How many times faster Wardian is than a peer. These make up the chart.
    pub fn faster(
        &mut self,
        name: impl Display,
        (ours, theirs): (Duration, Duration),
        target: f64,
    ) {
        let gain = theirs.div_duration_f64(ours);
        self.at_least(&name, gain, target, format_args!("{ours:.1?} against {theirs:.1?}"));
        self.gains.push((name.to_string(), gain, target));
    }

    pub fn at_least(&mut self, name: impl Display, ratio: f64, target: f64, detail: impl Display) {
        self.print(name, ratio, ratio >= target, format_args!(">= {target}"), detail);
    }

    pub fn at_most(&mut self, name: impl Display, ratio: f64, target: f64, detail: impl Display) {
        self.print(name, ratio, ratio <= target, format_args!("<= {target}"), detail);
    }

    fn print(
        &mut self,
        name: impl Display,
        ratio: f64,
        is_met: bool,
        target: impl Display,
        detail: impl Display,
    ) {
        self.misses += usize::from(!is_met);
        let (name, target) = (name.to_string(), target.to_string());
        let verdict = if is_met { "" } else { "MISSED" };
        println!("{name:<48} {ratio:>8.2}x  {target:<8} {verdict:<6}  {detail}");
    }

    /// Bars on a logarithmic scale, with a tick at each target. It reads on light and dark pages.
    pub fn chart(&self) -> Result<String, std::fmt::Error> {
        const LABELS: f64 = 330.0;
        const DECADE: f64 = 130.0;
        const ROW: usize = 22;
        let x = |gain: f64| LABELS + DECADE * gain.max(1.0).log10();
        let height = (self.gains.len() + 2) * ROW;
        let mut svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 820 {height}' role='img' \
             font-family='sans-serif' font-size='13' fill='#7d8590'>\n\
             <title>How many times faster Wardian is than its peer. Ticks mark the targets.</title>\n"
        );
        for gain in [1.0, 10.0, 100.0, 1000.0] {
            let x = x(gain);
            writeln!(svg, "<path d='M{x} {ROW}V{height}' stroke='#7d8590' opacity='.3'/>")?;
            writeln!(svg, "<text x='{x}' y='14' text-anchor='middle'>{gain}x</text>")?;
        }
        for (row, (name, gain, target)) in self.gains.iter().enumerate() {
            let (top, end, tick) = ((row + 1) * ROW + 6, x(*gain), x(*target));
            let (line, digits) = (top + 12, usize::from(*gain < 10.0));
            writeln!(svg, "<text x='{}' y='{line}' text-anchor='end'>{name}</text>", LABELS - 8.0)?;
            writeln!(svg, "<path d='M{LABELS} {top}H{end:.0}v15H{LABELS}' fill='#2f9e6e'/>")?;
            writeln!(svg, "<path d='M{tick:.0} {top}v15' stroke='#d4a017' stroke-width='3'/>")?;
            writeln!(
                svg,
                "<text x='{:.0}' y='{line}'>{gain:.digits$}x</text>",
                end.max(tick) + 6.0
            )?;
        }
        Ok(svg + "</svg>\n")
    }
}
