"""Seastar's allocator, for heap, objects, locate and find.

Each shard owns a range of memory, and a table with a record for each page. Pages form spans. A span
is free, one large block, or a row of equal small blocks that belongs to a pool.
"""

load("shards.star", "word")

_STATE = "seastar::memory::cpu_mem"

# How many records of the page table are read at once.
_WINDOW = 1024

def arenas():
    """Returns: list[struct] | None, an arena for each shard; None if the allocator cannot be read."""
    found = []
    for thread in threads("all"):
        if thread.shares_tls:
            continue
        state, error = catch(thread.ref, _STATE)
        if error and error.code == "no-symbol":
            return []  # Seastar was built to use the C library's malloc
        if error and error.code == "not-allocated":
            continue
        if error:
            fail(error.message)
        if not typeof(state).members:
            warn("Seastar's allocator has no debug information for %s, so memory is searched raw" % _STATE)
            return None
        if field(state, "memory"):
            found.append(_arena(thread, state))
    return found

def _pools(state):
    """Args: state (value), a cpu_pages. Returns: list[value], its pools, with those of the heap profiler."""
    arrays = ["small_pools"] + [name for name in ["sampled_small_pools"] if name in typeof(state).members]
    return [pool for name in arrays for pool in field(state, name)._u.a]

def _arena(thread, state):
    """Args: thread (thread), state (value) its cpu_pages. Returns: struct, as allocator() wants it."""
    start, shard = int(field(state, "memory")), thread.labels.get("shard")

    # The largest pool is for four pages.
    page_size = state.small_pools._u.a[-1]._object_size // 4
    return struct(
        name = "thread %d" % thread.id if shard == None else "shard %s" % shard,
        threads = [thread.id],
        start = start,
        end = start + state.nr_pages * page_size,
        blocks = lambda: _blocks(state, start, page_size),
    )

def _first_span(state, start, page_size):
    """Page 0 is never used. The first page table lies there, and is in no span.

    Args:
        state (value): a cpu_pages
        start (int): its first byte
        page_size (int): in bytes
    Returns:
        int: the number of the first page that starts a span
    """
    table = field(state, "pages")
    if int(table) != start:
        return 1
    reserved = 1
    while reserved * page_size < (state.nr_pages + 1) * typeof(table).target.size:
        reserved *= 2
    return reserved

def _blocks(state, start, page_size):
    """Walks a shard's spans.

    Args:
        state (value): a cpu_pages
        start (int): its first byte
        page_size (int): in bytes
    Returns:
        struct: runs of blocks, and the lists of those that are free
    """
    table, count = field(state, "pages"), state.nr_pages
    stride, table_start = typeof(table).target.size, int(table)
    columns = [field(table, name) for name in ("free", "span_size", "pool", "freelist")]
    columns = [(address(column), typeof(column).size) for column in columns]
    pools = _pools(state)
    sizes = {address(pool): pool._object_size for pool in pools}

    # A block that another shard has freed waits on a list of its own.
    free_lists = [int(field(pool, "_free")) for pool in pools] + [word(address(field(state, "xcpu_freelist")))]
    runs, page = [], _first_span(state, start, page_size)
    while page < count:
        first, length = page, min(_WINDOW, count - page)
        free, spans, owners, heads = [words(at + first * stride, length, size, stride) for at, size in columns]
        while page < first + length:
            i, at = page - first, start + page * page_size
            pages, owner = spans[i], owners[i]
            if not pages or page + pages > count or owner and not free[i] and owner not in sizes:
                fail("the span at %s is damaged or being changed: it has %d pages, and the pool %s" % (hex(at), pages, hex(owner)))
            if free[i] or not owner:
                if at != table_start:
                    runs.append((at, pages * page_size, 1, not free[i]))
            else:
                size = sizes[owner]
                runs.append((at, size, pages * page_size // size, True))
                if heads[i]:
                    free_lists.append(heads[i])
            page += pages
    return struct(runs = runs, free_lists = [head for head in free_lists if head], free = [])
