// Prints the bytes of each value, so that a test can work out its variant.
#![allow(dead_code)]
use std::num::NonZeroU128;

enum Shape { Empty, Circle(u16), Square { side: u64 } }
#[repr(i32)]
enum Signed { Low(u8) = -2, High(u8) = 200 }
enum Only { One(u32) }

macro_rules! report {
    ($($name:ident: $type:ty = $value:expr => $variant:literal;)*) => {
        $(static $name: $type = $value;)*
        fn main() {
            $(
                let bytes = unsafe { std::slice::from_raw_parts(&$name as *const _ as *const u8, std::mem::size_of::<$type>()) };
                print!("{} {} ", stringify!($name), $variant);
                bytes.iter().for_each(|b| print!("{:02x}", b));
                println!();
            )*
        }
    };
}

report! {
    EMPTY: Shape = Shape::Empty => "Empty";
    SQUARE: Shape = Shape::Square { side: 4 } => "Square";
    LOW: Signed = Signed::Low(1) => "Low";
    HIGH: Signed = Signed::High(1) => "High";
    ONLY: Only = Only::One(1) => "One";
    NO_CHAR: Option<char> = None => "None";
    SOME_BOOL: Option<bool> = Some(true) => "Some";
    NO_WIDE: Option<NonZeroU128> = None => "None";
    SOME_WIDE: Option<NonZeroU128> = NonZeroU128::new(1 << 64) => "Some";
}
