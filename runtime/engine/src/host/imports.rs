//! The WebAssembly runtime's settings, and the only functions that a contract can import.

use std::sync::OnceLock;

use aura_contract::Builtin;
use aura_contract::abi::{Import, MODULE};
use wasmtime::{Caller, Config, Engine, Linker};

use super::Host;
use super::parsed::is_parser;
use super::worker::MEMORY_BYTES;
use crate::LoadError;
use crate::budget::{self, Stop};

/// The one linker of the process.
pub(crate) fn linker() -> Result<&'static Linker<Host>, LoadError> {
    static LINKER: OnceLock<wasmtime::Result<Linker<Host>>> = OnceLock::new();
    LINKER.get_or_init(new_linker).as_ref().map_err(LoadError::code)
}

fn new_linker() -> wasmtime::Result<Linker<Host>> {
    let mut config = Config::new();
    config.consume_fuel(true).wasm_backtrace_max_frames(None).generate_address_map(false).native_unwind_info(false);
    // The memory never grows, so an instance needs none of the gigabytes of address space that are usual.
    config
        .memory_reservation(MEMORY_BYTES as u64)
        .memory_guard_size(MEMORY_BYTES as u64)
        .memory_reservation_for_growth(0);
    let mut linker = Linker::new(&Engine::new(&config)?);
    for import in Import::ALL {
        define(&mut linker, *import)?;
    }
    for &builtin in Builtin::ALL {
        if is_parser(builtin) && builtin.arity() == 1 {
            linker.func_wrap(MODULE, builtin.name(), move |caller: Caller<'_, Host>, text: i32| {
                serve(caller, |host| host.parse(builtin, &[text]))
            })?;
        } else if is_parser(builtin) {
            linker.func_wrap(MODULE, builtin.name(), move |caller: Caller<'_, Host>, left: i32, right: i32| {
                serve(caller, |host| host.parse(builtin, &[left, right]))
            })?;
        } else if builtin.arity() == 1 {
            linker.func_wrap(MODULE, builtin.name(), move |caller: Caller<'_, Host>, operand: i32| {
                serve(caller, |host| host.builtin(builtin, [operand]))
            })?;
        } else {
            linker.func_wrap(MODULE, builtin.name(), move |caller: Caller<'_, Host>, left: i32, right: i32| {
                serve(caller, |host| host.builtin(builtin, [left, right]))
            })?;
        }
    }
    Ok(linker)
}

#[inline]
fn serve<R>(mut caller: Caller<'_, Host>, work: impl FnOnce(&mut Host) -> Result<R, Stop>) -> wasmtime::Result<R> {
    let host = caller.data_mut();
    host.budget.charge(budget::CALL)?;
    Ok(work(host)?)
}

fn define(linker: &mut Linker<Host>, import: Import) -> wasmtime::Result<()> {
    macro_rules! bind {
        ($method:ident($($name:ident),*)) => {
            linker.func_wrap(MODULE, import.name(), |caller: Caller<'_, Host>, $($name),*| {
                serve(caller, |host| host.$method($($name),*))
            })
        };
    }
    match import {
        Import::Args => bind!(args()),
        Import::Result => bind!(result()),
        Import::Context => bind!(context()),
        Import::Tool => bind!(tool()),
        Import::Now => bind!(now()),
        Import::Cwd => bind!(cwd()),
        Import::Folder => bind!(folder()),
        Import::Entry => bind!(entry()),
        Import::BoxNumber => bind!(box_number(low, high)),
        Import::UnboxNumber => bind!(unbox_number(handle)),
        Import::ListLength => bind!(list_length(handle)),
        Import::ListElement => bind!(list_element(handle, index)),
        Import::Mark => bind!(mark()),
        Import::Push => bind!(push(handle)),
        Import::Unwind => bind!(unwind(mark)),
        Import::MakeList => bind!(make_list(mark)),
        Import::MakeMap => bind!(make_map(mark)),
        Import::Matches => bind!(matches(handle, pattern)),
        Import::Cast => bind!(cast(handle, cast)),
        Import::Tainted => bind!(tainted(label)),
        Import::From => bind!(is_from(handle, origins)),
        Import::Applies => bind!(applies(guard)),
        Import::Lookup => bind!(lookup(monitor)),
        Import::Element => bind!(element(handle)),
        Import::FlowPosition => bind!(flow_position(flow)),
        Import::FlowStatus => bind!(flow_status(flow)),
        Import::FlowUses => bind!(flow_uses(flow, edge)),
        Import::FlowTake => bind!(flow_take(flow, edge)),
        Import::StepIsOpen => bind!(step_is_open(edge)),
        Import::StepIsExcused => bind!(step_is_excused()),
        Import::StepTake => bind!(step_take(edge)),
        Import::Probe => bind!(probe(arguments, probe)),
        Import::Rewrite => bind!(rewrite(rewrite)),
        Import::Effect => bind!(effect(effect)),
        Import::Spend => bind!(spend(once, handle)),
        Import::Deny => bind!(deny(rule)),
        Import::Fail => bind!(fail(rule, blamed)),
        Import::Ask => bind!(ask(rule)),
        Import::Taint => bind!(taint(label)),
        Import::Clear => bind!(clear_label(label)),
        Import::Vouch => bind!(vouch(origin, handle, reads_result)),
    }
    .map(drop)
}
