//! `aura calibrate`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use aura_calibrate::{DecimalMark, Method, Report, Risk, Share, Source};
use aura_contract::Decimal;
use aura_driver::files;
use aura_driver::product::Product;
use aura_driver::status::Status;
use aura_sidecar::text::quoted_path;
use clap::ValueEnum;

use super::Format;
use crate::terminal::write_json_text;

const DEFAULT_DELTA: &str = "0.05";

/// The arguments of `aura calibrate`.
#[derive(clap::Args)]
pub struct Args {
    /// Answers whose truth is known, as CSV or JSON Lines.
    file: PathBuf,
    /// The risk to stay within, such as 0.05 or 5%.
    #[arg(long, value_name = "E")]
    epsilon: Share,
    /// How to calibrate.
    #[arg(long, value_enum, default_value = "risk")]
    method: MethodName,
    /// For `ltt`: what epsilon bounds [default: act-and-wrong]
    #[arg(long, value_enum)]
    bound: Option<Bound>,
    /// For `ltt`: the chance that the rows mislead [default: 0.05]
    #[arg(long, value_name = "D")]
    delta: Option<Share>,
    /// For `ltt`: the thresholds to try. Choose them without a look at `correct` [default: from the scores]
    #[arg(long, value_name = "T,…", value_delimiter = ',', allow_hyphen_values = true, value_parser = Decimal::parse_padded)]
    candidates: Vec<Decimal>,
    /// In a file with a column `step`, the step that gives the pipeline's final answer [default: the highest number]
    #[arg(long, value_name = "NAME")]
    final_step: Option<String>,
    /// The file's decimal mark, where its numbers leave that open.
    #[arg(long, value_enum)]
    decimal: Option<Mark>,
    /// How to report.
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also write the JSON report here, for a policy to import.
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Also draw the plot here.
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum MethodName {
    /// A threshold whose risk is bounded on average. Columns: `score`, `correct`.
    Risk,
    /// A threshold whose risk is bounded with a stated confidence. Columns: `score`, `correct`.
    Ltt,
    /// How far the truth may lie from an estimate. Columns: `estimate` and `actual`, or `residual`.
    Conformal,
    /// An interval from repeated extractions. Columns: `value`, and perhaps `item`.
    Jackknife,
}

#[derive(Clone, Copy, ValueEnum)]
enum Bound {
    /// The share of all cases that are acted on and wrong.
    ActAndWrong,
    /// The share that is wrong of the cases that are acted on.
    WrongGivenAct,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mark {
    Point,
    Comma,
}

/// Calibrates, writes the files that were asked for, and reports.
pub fn run(args: &Args) -> Result<Status> {
    let (method, name) = (args.method()?, quoted_path(&args.file));
    let paths = [Some(&args.file), args.output.as_ref(), args.plot.as_ref()].into_iter().flatten();
    let places: Vec<_> = paths.map(|path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok()).collect();
    ensure!(
        (1..places.len()).all(|index| !places[..index].contains(&places[index])),
        "the rows, `--output` and `--plot` must be different files"
    );
    let bytes = files::read(&args.file).with_context(|| format!("cannot read {name}"))?;
    let source = Source {
        // A spreadsheet saves its notes in the local encoding. Only a cell that is read has to be UTF-8.
        text: &String::from_utf8_lossy(&bytes),
        decimal_mark: args.decimal.map(|mark| match mark {
            Mark::Point => DecimalMark::Point,
            Mark::Comma => DecimalMark::Comma,
        }),
        final_step: args.final_step.as_deref(),
    };
    let report = Report::new(source, args.epsilon, method).with_context(|| format!("cannot calibrate on {name}"))?;
    if let Some(path) = &args.plot {
        Product::Drawing.write(path, report.to_svg()?.as_bytes())?;
    }
    if let Some(path) = &args.output {
        Product::Calibration.write(path, report.to_json()?.as_bytes())?;
    }
    let mut out = std::io::stdout();
    match args.format {
        Format::Text => write!(out, "{report}")?,
        Format::Json => write_json_text(&mut out, &report.to_json()?.lines().map(str::trim).collect::<String>())?,
    }
    Ok(Status::Passed)
}

impl Args {
    /// An option that is silently ignored would leave the user with a weaker guarantee than they asked for.
    fn method(&self) -> Result<Method> {
        ensure!(
            self.method == MethodName::Ltt
                || self.bound.is_none() && self.delta.is_none() && self.candidates.is_empty(),
            "`--bound`, `--delta` and `--candidates` need `--method ltt`"
        );
        ensure!(
            self.method != MethodName::Jackknife || self.final_step.is_none(),
            "`jackknife` takes no `--final-step`"
        );
        Ok(match self.method {
            MethodName::Risk => Method::Risk,
            MethodName::Ltt => Method::LearnThenTest {
                risk: match self.bound {
                    None | Some(Bound::ActAndWrong) => Risk::ActAndWrong,
                    Some(Bound::WrongGivenAct) => Risk::WrongGivenAct,
                },
                delta: self.delta.map_or_else(|| DEFAULT_DELTA.parse(), Ok)?,
                candidates: self.candidates.clone(),
            },
            MethodName::Conformal => Method::Conformal,
            MethodName::Jackknife => Method::Jackknife,
        })
    }
}
