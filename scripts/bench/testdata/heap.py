"""What a gdb user would write for tlv's objects and find. It reads in bulk, and asks gdb once for each vtable."""

import json
import re

import gdb

WINDOW = 1 << 20


def words(start, end):
    return memoryview(gdb.selected_inferior().read_memory(start, end - start)).cast("B").cast("Q")


def objects(start, end):
    """Walks the chunks of the main arena, and counts those in use by their first word."""
    counts, chunk = {}, start
    while chunk < end:
        window = words(chunk, min(chunk + WINDOW, end))
        at, last = 0, len(window) - 2
        while at < last:
            following = at + (window[at + 1] >> 4 << 1)
            if following >= last:
                break
            if window[following + 1] & 1:
                first = window[at + 2]
                counts[first] = counts.get(first, 0) + 1
            at = following
        # A chunk that fills a whole window is the top one, in this program.
        chunk = chunk + 8 * at if at else end
    for word, count in counts.items():
        name = gdb.solib_name(word) or word < start
        name = name and re.match(r"vtable for (.*) \+ 16 ", gdb.execute(f"info symbol {word}", to_string=True))
        if name:
            print(json.dumps({"type": name[1], "count": count}))


def find(start, end, low, high):
    for base in range(start, end, WINDOW):
        window = words(base, min(base + WINDOW, end))
        # Most windows have no match, and counting positions would slow their scan.
        if [word for word in window if low <= word < high]:
            for i, word in enumerate(window):
                if low <= word < high:
                    print(json.dumps({"address": hex(base + 8 * i), "kind": "heap"}))
