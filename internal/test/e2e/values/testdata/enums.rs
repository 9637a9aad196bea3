//! Enums with variants that cannot exist, with niches, and with tags of 128 bits.
#![allow(dead_code, unreachable_code)]
use std::cell::Cell;
use std::convert::Infallible;
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ops::ControlFlow;

extern "C" {
    fn prctl(option: i32, argument: i64, ...) -> i32;
}

// Stable Rust can name ! only as what a function returns.
trait Returns { type Output; }
impl<T> Returns for fn() -> T { type Output = T; }
type Never = <fn() -> ! as Returns>::Output;

enum Void {}
enum One { Only(i32) }
enum Middle { A(Void), B(i32), C(Infallible) }
enum Niche { A(Void), B(bool), C, D(Void), E }
enum Arrays { A([Void; 1]), B([Void; 0]) }
enum Level { None, High }
#[repr(u128)]
enum Wide { A = 1, B = 1 << 100, C = u128::MAX, D = u64::MAX as u128 }
#[repr(i128)]
enum Signed { A = -1, B = 1 << 100, C = i128::MIN, D = 1 << 63 }
#[repr(i128)]
enum WideData { A(u8) = -1, B(u8) = 1 << 100, C = i128::MIN, D(u8) = 1 << 63 }

/// Declares a thread-local for each value, and reports the text that tlv must show for it.
macro_rules! cases {
    ($($name:ident: $t:ty = $value:expr => $text:expr;)*) => {$(
        thread_local!(static $name: $t = $value);
        $name.with(|value| { black_box(value); });
        println!("{}\t{}\t0x0\t{}", std::process::id(), stringify!($name), $text);
    )*};
}

fn main() {
    const PR_SET_PTRACER: i32 = 0x59616d61;
    unsafe { prctl(PR_SET_PTRACER, -1) };
    cases! {
        OK: Result<i32, Infallible> = Ok(1) => "Ok(1)";
        ERR: Result<Infallible, i32> = Err(2) => "Err(2)";
        NEVER: Result<Never, String> = Err("x".into()) => "Err(\"x\")";
        NOTHING: Option<Never> = None => "None";
        NESTED: Result<Result<Void, Never>, u8> = Err(3) => "Err(3)";
        IN_TUPLE: Option<Result<(Void,), u8>> = Some(Err(4)) => "Err(4)";
        WITH_ROOM: Result<(u64, Void), u8> = Err(5) => "Err(5)";
        FLOW: ControlFlow<u8, Infallible> = ControlFlow::Break(6) => "Break(6)";
        UNINIT: Result<Void, (u8, [MaybeUninit<Void>; 0])> = Err((7, [])) => "Err((7, []))";
        ONE: One = One::Only(8) => "Only(8)";
        MIDDLE: Middle = Middle::B(9) => "B(9)";
        NICHE: [Niche; 4] = [Niche::B(false), Niche::B(true), Niche::C, Niche::E] => "[B(false), B(true), C, E]";
        ARRAYS: Arrays = Arrays::B([]) => "B([])";
        WIDE: [Wide; 4] = [Wide::A, Wide::B, Wide::C, Wide::D] => "[A, B, C, D]";
        SIGNED: [Signed; 4] = [Signed::A, Signed::B, Signed::C, Signed::D] => "[A, B, C, D]";
        DATA: [WideData; 4] = [WideData::A(1), WideData::B(2), WideData::C, WideData::D(3)] => "[A(1), B(2), C, D(3)]";
        OPTIONS: [Option<Option<u128>>; 3] = [None, Some(None), Some(Some(1))] => "[None, Some(None), 1]";
        DEEP: Option<Cell<Option<&'static Option<u8>>>> = Some(Cell::new(Some(&None))) => "Some(Some(None))";
        LEVELS: [Option<Level>; 3] = [None, Some(Level::None), Some(Level::High)] => "[None, Some(None), High]";
        HALF: Cell<Option<Option<u8>>> = Cell::new(Some(None)) => "Some(None)";
        EMPTY: Cell<Option<Option<u8>>> = Cell::new(None) => "None";
    }
    println!("ready");
    std::io::stdin().lines().count();
}
