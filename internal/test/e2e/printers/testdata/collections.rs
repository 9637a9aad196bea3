//! B-trees, paths and trait objects.
#![allow(dead_code)]
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

extern "C" {
    fn gettid() -> i32;
    fn prctl(option: i32, argument: i64, ...) -> i32;
}

trait Shape { fn area(&self) -> i64; }
struct Square { side: i64, pointer: u8 }
#[repr(align(64))]
struct Aligned { width: i64 }
impl Shape for Square { fn area(&self) -> i64 { self.side * self.side } }
impl Shape for Aligned { fn area(&self) -> i64 { self.width } }
impl Shape for i32 { fn area(&self) -> i64 { *self as i64 + 1 } }

struct Values {
    empty: BTreeMap<u8, u8>,
    drained: BTreeMap<u8, u8>,
    names: BTreeMap<String, u8>,
    deep: BTreeMap<i32, u64>,
    set: BTreeSet<u16>,
    owned: PathBuf,
    borrowed: &'static Path,
    name: OsString,
    boxed: Box<dyn Shape>,
    shared: Rc<dyn Shape>,
    aligned: Arc<dyn Shape + Send>,
    reference: &'static dyn Shape,
    number: &'static dyn Shape,
}

thread_local!(static V: Values = Values {
    empty: BTreeMap::new(),
    drained: { let mut map = BTreeMap::from([(1, 1)]); map.remove(&1); map },
    names: BTreeMap::from([("bob".into(), 2), ("ann".into(), 1)]),
    deep: (-500..500).map(|k| (2 * k, (k + 500) as u64)).collect(),
    set: (0..40).rev().collect(),
    owned: PathBuf::from("/var/log"), borrowed: Path::new("/etc"), name: "tlv".into(),
    boxed: Box::new(Square { side: 3, pointer: 9 }),
    shared: Rc::new(Square { side: 4, pointer: 9 }),
    aligned: Arc::new(Aligned { width: 5 }),
    reference: &Square { side: 6, pointer: 9 },
    number: &7,
});

fn expect(expression: &str, answer: &str) {
    println!("{}\t{expression}\t0x0\t{}", unsafe { gettid() }, answer.replace('`', "\""));
}

fn main() {
    const PR_SET_PTRACER: i32 = 0x59616d61;
    unsafe { prctl(PR_SET_PTRACER, -1) };
    V.with(|v| {
        black_box(v);
        expect("V.set", &format!("{:?}", Vec::from_iter(&v.set)).replace(' ', ""));
        expect("V.boxed.pointer", &format!("`{:p}`", &*v.boxed as *const dyn Shape as *const u8));
        for k in (-1003..1003).step_by(59) {
            expect(&format!("V.deep[{k}]"), &v.deep.get(&k).map_or("!no such key".into(), u64::to_string));
        }
    });
    for (expression, answer) in [
        ("V.empty", "{}"), ("V.drained", "{}"), ("V.names", "{`ann`:1,`bob`:2}"), ("V.names[\"bob\"]", "2"), ("V.names[\"bo\"]", "!no such key"),
        ("V.deep.len()", "1000"), ("V.deep.length", "1000"), ("V.deep[998.0]", "999"),
        ("V.owned", "`/var/log`"), ("V.borrowed", "`/etc`"), ("V.name", "`tlv`"), ("V.owned.inner.inner.inner.len", "8"),
        ("*V.boxed", "{`side`:3,`pointer`:9}"), ("V.boxed.side", "3"), ("V.shared.side", "4"), ("*V.aligned", "{`width`:5}"),
        ("V.reference", "{`side`:6,`pointer`:9}"), ("V.number", "7"),
    ] {
        expect(expression, answer);
    }
    println!("ready");
    loop { std::thread::park() }
}
