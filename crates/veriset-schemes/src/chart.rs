//! The cost curves as SVG, on logarithmic axes.

use crate::ranking::Ranking;

const LEFT: f64 = 80.0;
const RIGHT: f64 = 680.0;
const TOP: f64 = 50.0;
const BOTTOM: f64 = 480.0;
/// Okabe and Ito's colours, which readers with any kind of colour vision can tell apart.
const COLOURS: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const GREY: &str = "#c8c8c8";

/// Each scheme's cost against the lookups per update, as SVG. The schemes that are ever the cheapest, and the best of
/// each family, get a colour and a name.
pub fn chart(ranking: &Ranking) -> String {
    let (ranked, winners, workload) = (&ranking.schemes, ranking.winners(), ranking.workload);
    let ratio = workload.lookups_per_update;
    // Both axes span whole powers of ten.
    let last_crossing = winners.last().map_or(1.0, |(_, range)| range.start.clamp(1.0, 1e9));
    let across = (ratio.log10().floor().min(0.0), (ratio.max(last_crossing).log10().ceil() + 1.0).max(4.0));
    let least_at = |power: f64| {
        ranked
            .iter()
            .map(|scheme| scheme.cost_per_million_lookups(10f64.powf(power)))
            .fold(f64::INFINITY, f64::min)
            .max(1e-300)
            .log10()
    };
    let up = (least_at(across.1).floor(), least_at(across.0).ceil().max(least_at(across.1).floor() + 2.0) + 1.0);
    let x = |power: f64| LEFT + (RIGHT - LEFT) * (power - across.0) / (across.1 - across.0);
    let y = |power: f64| BOTTOM - (BOTTOM - TOP) * (power - up.0) / (up.1 - up.0);

    let mut parts = vec![
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="920" height="540" viewBox="0 0 920 540" font-family="sans-serif" font-size="13">"#.into(),
        r#"<rect width="920" height="540" fill="white"/>"#.into(),
        format!(r#"<clipPath id="plot"><path d="M{LEFT} {TOP}H{RIGHT}V{BOTTOM}H{LEFT}Z"/></clipPath>"#),
        format!(r#"<text x="{LEFT}" y="24" font-size="16">Cost of a million lookups: {workload}</text>"#),
        text((LEFT + RIGHT) / 2.0, BOTTOM + 44.0, "middle", "lookups per update"),
        format!(r#"<g transform="rotate(-90)">{}</g>"#, text(-(TOP + BOTTOM) / 2.0, 22.0, "middle", "cost, updates included")),
    ];
    let grid = |path: String| format!(r##"<path d="{path}" stroke="#e8e8e8"/>"##);
    for power in (across.0 as i32..=across.1 as i32).map(f64::from) {
        parts.extend([
            grid(format!("M{:.1} {TOP}V{BOTTOM}", x(power))),
            text(x(power), BOTTOM + 20.0, "middle", &tick(power)),
        ]);
    }
    for power in (up.0 as i32..=up.1 as i32).map(f64::from) {
        parts.extend([
            grid(format!("M{LEFT} {:.1}H{RIGHT}", y(power))),
            text(LEFT - 8.0, y(power) + 4.0, "end", &tick(power)),
        ]);
    }

    let leads_family = |at: &usize| ranked[..*at].iter().all(|better| better.family != ranked[*at].family);
    let named: Vec<_> = (0..ranked.len()).filter(|at| ranked[*at].cheapest.is_some() || leads_family(at)).collect();
    // Past the last colour, they come round again with dashes.
    let stroke = |at: usize| match named.iter().position(|&named| named == at) {
        Some(place) => {
            let dashes = if place < COLOURS.len() { "none" } else { "7 4" };
            format!(r#"stroke="{}" stroke-width="2.2" stroke-dasharray="{dashes}""#, COLOURS[place % COLOURS.len()])
        }
        None => format!(r#"stroke="{GREY}""#),
    };
    let unnamed: Vec<_> = (0..ranked.len()).filter(|at| !named.contains(at)).collect();
    for &at in unnamed.iter().chain(named.iter().rev()) {
        let point = |step: u8| {
            let power = across.0 + (across.1 - across.0) * f64::from(step) / 100.0;
            format!(
                "{:.1},{:.1}",
                x(power),
                y(ranked[at].cost_per_million_lookups(10f64.powf(power)).max(1e-300).log10())
            )
        };
        let (points, name) = ((0..=100).map(point).collect::<Vec<_>>().join(" "), &ranked[at].name);
        parts.push(format!(
            r#"<polyline clip-path="url(#plot)" fill="none" {} points="{points}"><title>{name}</title></polyline>"#,
            stroke(at)
        ));
    }
    for (scheme, range) in winners.iter().filter(|(_, range)| range.start > 0.0) {
        let (cx, cy) = (x(range.start.log10()), y(scheme.cost_per_million_lookups(range.start).log10()));
        parts.push(format!(
            r#"<circle clip-path="url(#plot)" cx="{cx:.1}" cy="{cy:.1}" r="3.5" fill="white" stroke="black"/>"#
        ));
    }
    parts.push(format!(r#"<path d="M{:.1} {TOP}V{BOTTOM}" stroke="black" stroke-dasharray="3 4"/>"#, x(ratio.log10())));
    parts.push(text(x(ratio.log10()), TOP - 6.0, "middle", &format!("yours: {}", rounded(ratio))));
    parts.push(format!(r#"<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="black"/>"#));

    let mut row = TOP + 6.0;
    for (at, name) in
        named.iter().map(|&at| (at, &*ranked[at].name)).chain(unnamed.first().map(|&at| (at, "the other schemes")))
    {
        parts.extend([
            format!(r#"<path d="M{} {row}h26" {}/>"#, RIGHT + 18.0, stroke(at)),
            text(RIGHT + 52.0, row + 4.0, "start", name),
        ]);
        row += 22.0;
    }
    parts.push(format!(r#"<circle cx="{}" cy="{row}" r="3.5" fill="white" stroke="black"/>"#, RIGHT + 31.0));
    parts.extend([text(RIGHT + 52.0, row + 4.0, "start", "the cheapest changes"), "</svg>\n".into()]);
    parts.join("\n")
}

/// A number to three significant digits, as the chart writes it.
pub fn rounded(number: f64) -> String {
    let scientific = format!("{number:.2e}");
    match scientific.parse::<f64>() {
        Ok(near) if near == 0.0 || (1e-4..1e9).contains(&near) => near.to_string(),
        _ => scientific,
    }
}

/// No label holds a character that XML would need escaped: a scheme's name has been parsed.
fn text(x: f64, y: f64, anchor: &str, label: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{label}</text>"#)
}

fn tick(power: f64) -> String {
    if power.abs() <= 3.0 { rounded(10f64.powf(power)) } else { format!("1e{power}") }
}
