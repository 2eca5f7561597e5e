//! A hook in Rust, with no bindings but these. Each struct mirrors the start of its twin in
//! runner/hook_abi.h: the host fills what a descriptor leaves off with zeros.
use std::ffi::{c_char, c_void};
use std::mem::size_of;
use std::ptr::null;

#[repr(C)]
struct OptionSpec {
    name: *const c_char,
    kind: u32,
    offset: u32,
    initial: *const c_char,
    help: *const c_char,
}

#[repr(C)]
struct Host {
    size: u64,
    not_used: [*const c_void; 4],
    request_stop: unsafe extern "C" fn(*mut Hook, *const c_char, ...),
}

#[repr(C)]
struct Hook {
    host: *const Host,
    state: *mut StepLimit,
}

#[repr(C)]
struct Step {
    size: u64,
    host: *const Host,
    phase: i32,
    resumed: i32,
    epoch: i64,
    iter: i64,
}

#[repr(C)]
pub struct Descriptor {
    magic: u32,
    size: u32,
    abi: [u32; 2],
    kind: u32,
    option_size: u32,
    state_size: u64,
    name: *const c_char,
    version: *const c_char,
    summary: *const c_char,
    options: *const OptionSpec,
    priority: *const c_char,
    ranks: u32,
    state_version: u32,
    create_to_after_backward: [*const c_void; 11],
    after_train_iter: unsafe extern "C" fn(*mut Hook, *const Step) -> i32,
}

// It points only at constants.
unsafe impl Sync for Descriptor {}

#[repr(C)]
struct StepLimit {
    steps: i64,
}

macro_rules! text {
    ($text:literal) => {
        concat!($text, "\0").as_ptr().cast()
    };
}

const INTEGER: u32 = 2;
const OPTIONS: &[OptionSpec] = &[
    OptionSpec {
        name: text!("steps"),
        kind: INTEGER,
        offset: 0,
        initial: text!("1000"),
        help: text!("Stop after this many steps."),
    },
    OptionSpec { name: null(), kind: 0, offset: 0, initial: null(), help: null() },
];

unsafe extern "C" fn after_train_iter(hook: *mut Hook, step: *const Step) -> i32 {
    let steps = (*(*hook).state).steps;

    if (*step).iter + 1 >= steps {
        ((*(*hook).host).request_stop)(hook, text!("reached %lld steps"), steps);
    }
    0
}

#[no_mangle]
#[allow(non_upper_case_globals)]
pub static rn_plugin: Descriptor = Descriptor {
    magic: 0x524e_5252,
    size: size_of::<Descriptor>() as u32,
    abi: [1, 0],
    kind: 1,
    option_size: size_of::<OptionSpec>() as u32,
    state_size: size_of::<StepLimit>() as u64,
    name: text!("step_limit"),
    version: text!("1.0"),
    summary: text!("Stop after a number of steps, whatever the schedule."),
    options: OPTIONS.as_ptr(),
    priority: null(),
    ranks: 0,
    state_version: 0,
    create_to_after_backward: [null(); 11],
    after_train_iter,
};
