//! Opens one file with the parser of its format.

use veriset_base::{Setting, advice};

use crate::chunks::Chunks;
use crate::error::{Error, Result};
use crate::fault::Fault;
use crate::input::{self, Input, Origin, Progress};
use crate::options::{Format, Options};
use crate::partition::Partition;
use crate::plan::Plan;
use crate::source::Opened;
use crate::{checksums, csv, deb822, json, lines};

/// Opens an input that is not a folder or a list of files.
pub(crate) fn file(input: Input, options: &Options, plan: &Plan, progress: &mut Progress) -> Result<Opened> {
    let format = options.format_of(&input);
    check_options(format, options, plan)?;
    let is_table = matches!(format, Format::Csv | Format::Tsv | Format::Json | Format::Jsonl | Format::Parquet);
    let input = if is_table { input.rooted(options.root.as_deref(), options.continues)? } else { input };
    match (&input.origin, format) {
        (Origin::Part(_, folders), _) if is_table => {
            let partition = Partition::new(folders, options, plan)?;
            let plan = Plan { supplied: partition.names(), ..plan.clone() };
            Ok(parse(input, format, options, &plan, progress)?.within(partition))
        }
        (Origin::Part(..), Format::Lines) if options.format.is_none() => {
            let fault = Fault::PossibleTable { sign: "its name=value folders are columns, which lines do not have" };
            Err(lines::name_the_format(fault, Format::Csv))
        }
        _ => parse(input, format, options, plan, progress),
    }
}

fn parse(input: Input, format: Format, options: &Options, plan: &Plan, progress: &mut Progress) -> Result<Opened> {
    #[cfg(feature = "crl")]
    if format == Format::Crl {
        return Ok(crate::crl::open(vec![input], options, plan, Default::default(), progress)?.0);
    }
    let origin = input.origin;
    let skips = matches!(format, Format::Lines | Format::Hex | Format::Csv | Format::Tsv | Format::Checksums);
    let mut text = |origin| {
        let mut stream = input::open(origin, progress)?;
        let exact = format == Format::Lines && options.exact;
        if !exact || options.encoding.is_some() {
            stream = input::decode(stream, options.encoding.as_deref())?;
        }
        let mut chunks = Chunks::new(stream);
        (chunks.piece, chunks.exact) = (options.piece, exact);
        chunks.refuses_nul = !(options.exact && matches!(format, Format::Lines | Format::Csv | Format::Tsv));
        chunks.skip_lines(if skips { options.skip_rows } else { 0 }).map(|()| chunks)
    };
    let mut opened = match format {
        Format::Lines | Format::Hex => lines::open(text(origin)?, format, options, plan),
        Format::Csv | Format::Tsv => csv::open(text(origin)?, format, options, plan)?,
        Format::Json | Format::Jsonl => json::open(text(origin)?, format, options, plan)?,
        Format::Checksums => checksums::open(text(origin)?, plan)?,
        Format::Deb822 => deb822::open(text(origin)?, plan),
        #[cfg(feature = "arrow")]
        Format::Parquet => crate::arrow::open(origin, plan, progress)?,
        _ => return Err(Error::left_out(format)),
    };
    if options.skip_rows > 0 && !skips {
        opened.notes.push(format!("skipping rows does not apply to {format}, so nothing was skipped"));
    }
    Ok(opened)
}

/// An option about columns that were silently ignored would make a table's rows be compared as lines.
fn check_options(format: Format, options: &Options, plan: &Plan) -> Result<()> {
    if options.issuer.is_some() && format != Format::Crl {
        let advice = advice!["give ", Setting::text("format", "crl"), ", or leave out ", Setting::any("issuer")];
        return Err(Error::new("an issuer is for revocation lists").with_advice(advice));
    }
    let given = [
        (Setting::any("key"), !plan.needed.is_empty()),
        (Setting::any("types"), !options.types.is_empty()),
        (Setting::any("columns"), !options.columns.is_empty()),
        (Setting::any("root"), options.root.is_some()),
        (Setting::any("nulls"), !options.nulls.is_empty()),
        (Setting::any("delimiter"), options.delimiter.is_some()),
        (Setting::on("no_header"), options.no_header),
    ];
    let Some((option, _)) = given.into_iter().find(|(_, given)| *given && !format.has_columns()) else { return Ok(()) };
    Err(Error::new(format_args!("this is read as {format}, which have no columns")).with_advice(advice![
        option,
        " needs a table: name the format, as in ",
        Setting::text("format", "csv"),
        " or ",
        Setting::text("format", "jsonl"),
    ]))
}
