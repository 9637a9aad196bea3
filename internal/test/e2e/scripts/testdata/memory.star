"""Compares the functions for memory with what pool.cc reports."""

load("check.star", "check", "fails")

def check_numbers():
    check([hex(255), hex(255, 4), hex(-1, width = 2), hex(1 << 64), hex(None)], ["0xff", "0x00ff", "-0x01", "0x10000000000000000", "0x0"])
    check([sum([]), sum(range(5)), sum([0.5, 1], 1), int("ff", 16), int(2.5)], [0, 10, 2.5, 255, 2])
    fails("syntax", sum, ["a"])
    fails("syntax", hex, "a")
    fails("syntax", hex, 1, 1 << 30)

def check_addresses(t, truth):
    reader, base = truth["readers"].address, t.eval("current")
    check([int(base), int(t.eval("nothing")), int(t.ref("shard"))], [reader + 16, 0, t.eval("shard")])
    fails("syntax", int, t.eval("local_pool"))
    for x in [base, deref(base), reader, reader + 16, hex(reader), cast(base, "void *")]:
        check([class_name(x), dynamic_type(x), int(most_derived(x)), most_derived(x).id], ["reader", lookup_type("reader"), reader, 1])
    for x in [None, t.ref("nothing"), reader + 8]:
        check([class_name(x), dynamic_type(x), most_derived(x)], [None] * 3)
    fails("unreadable", class_name, 8)
    fails("syntax", class_name, -1)

    marker = truth["marker"]
    found, line = symbol(marker.address + 4), source_line(marker.address)
    check([found.name, found.module, found.address, found.offset], ["marker(long)", "pool", marker.address, 4])
    check([line.function, line.file.split("/")[-1], line.line], ["marker", "pool.cc", marker.value])
    check([symbol(reader), source_line(reader)], [None, None])

    spans = t.eval("local_pool.spans")
    check(words(address(spans), len(spans), size = 4, stride = 8), [span.block_size for span in spans])
    check([words(truth["writers"].address, 1), words(reader + 24, 2, 1), words(0, 0)], [[reader], [ord("s"), ord("e")], []])
    fails("unreadable", words, 8, 1)
    fails("unreadable", words, reader, 3, stride = 1 << 63)
    fails("unsupported", words, reader, 1 << 40)
    fails("syntax", words, reader, 1, 3)

def check_scans(t, truth):
    reader, holder = truth["readers"].address, truth["writers"].address
    place = locate(reader + 8)
    check([place["thread"], place["field"], place["object"]], [t.id, ".id", {"address": hex(reader), "size": 64, "live": True, "type": "reader"}])
    check(locate(truth["freed"].address)["object"]["live"], False)
    fails("no-symbol", locate, 8)

    check([p["address"] for p in find(reader) if p["kind"] == "heap"], [hex(holder)])
    check([p["variable"] for p in find(reader + 1, reader + 64, threads = [t]) if p["kind"] == "tls"], ["current"])
    texts = [p["object"]["live"] for p in find("select * from", threads = t.id) if p["kind"] == "heap"]
    check([len([live for live in texts if live]), False in texts], [truth["readers"].value, True])
    check(len(find("select * from", limit = 3)), 3)
    fails("syntax", find, reader, reader)
    fails("syntax", find, "")
    fails("no-symbol", find, reader, threads = [1])

    check([a["used"] for a in heap(threads = [t]) if a["allocator"] == "pool"], [truth["used"].value])
    check([c["count"] for c in objects(threads = str(t.id))], [truth["readers"].value, truth["writers"].value])
    readers = instances("reader", threads = [t.id])
    check([len(readers), {"type": "reader", "address": hex(reader)} in readers], [truth["readers"].value, True])
    check(len(instances(dynamic_type(locate(holder)["object"]["address"]), threads = t)), truth["writers"].value)
    check([len(instances("read")), len(instances("reader", limit = 2))], [0, 2])

    # They give exactly the commands' records.
    check(str([place]), str(run("locate %d" % (reader + 8))))
    check(str(find(reader, reader + 64)), str(run("find %d..%d" % (reader, reader + 64))))
    check(str(heap(sizes = True)), str(run("heap -sizes")))
    check(str(objects()), str(run("objects")))

def main(*reports):
    label("shard", "shard")
    shards = {}
    for report in reports:
        tid, name, at, value = report.split(",")
        shards.setdefault(tid, {})[name] = struct(address = int(at), value = int(value))
    check_numbers()
    for tid, truth in shards.items():
        check_addresses(threads(tid)[0], truth)
        check_scans(threads(tid)[0], truth)
    print("checked %d shards" % len(shards))
