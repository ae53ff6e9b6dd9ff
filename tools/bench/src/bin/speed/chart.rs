//! A bar chart, as SVG.

const WIDTH: f64 = 720.0;
const LABELS: f64 = 170.0;
const ROW: usize = 28;

/// Each bar is a run's name and its microseconds.
pub fn draw(bars: &[(&str, f64)]) -> String {
    let longest = bars.iter().map(|bar| bar.1).fold(f64::MIN_POSITIVE, f64::max);
    let height = ROW * (bars.len() + 2);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
         font-family='sans-serif' font-size='14' fill='#222'>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='12' y='24' font-weight='bold'>Server CPU for each player and tick</text>\n"
    );
    for (&(name, cost), row) in bars.iter().zip(1..) {
        let (top, length) = (ROW * row + 14, cost / longest * (WIDTH - LABELS - 80.0));
        let colour = if name.starts_with("zonecast") { "#1f7a5a" } else { "#9aa0a6" };
        let (name, line) = (name.replace("floor floor", "floor"), top + 15);
        svg += &format!(
            "<text x='12' y='{line}'>{name}</text>\
             <rect x='{LABELS}' y='{top}' width='{length:.0}' height='20' fill='{colour}'/>\
             <text x='{:.0}' y='{line}'>{cost:.1} \u{b5}s</text>\n",
            LABELS + length + 8.0
        );
    }
    svg + "</svg>\n"
}
