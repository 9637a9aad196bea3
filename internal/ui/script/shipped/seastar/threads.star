"""seastar::thread: a task with a stack of its own."""

load("names.star", "abridged", "callable_name", "template_arguments")
load("shards.star", "offset_of", "pointer", "shards", "word")

THREAD = "seastar::thread_context"

def _current(shard):
    """Args: shard (struct). Returns: value, a pointer to the jmp_buf_link of the stack that it is on."""
    return pointer(shard.thread, "seastar::g_current_context", "seastar::jmp_buf_link")

def running_thread(shard):
    """Args: shard (struct). Returns: value | None, a pointer to the thread_context that has the processor."""
    context = _current(shard)
    return context.thread if context else None

def _all_threads(shard):
    """Follows the list by hand, since its type is described only if the library has debug information.

    Args:
        shard (struct): from shards()
    Returns:
        list[value]: its thread_contexts
    """
    head, offset = address(shard.thread.ref(THREAD + "::_all_threads")), offset_of(THREAD, "_all_link")
    found, link = {}, word(head)  # 0 until the first thread has constructed the list
    while link and link != head:
        if link in found:
            fail("shard %d's list of threads is damaged or being changed at %s" % (shard.id, hex(link)))
        found[link] = deref(cast(link - offset, THREAD + " *"))
        link = word(link)
    return found.values()

def _registers(context):
    """Args: context (value), a thread_context. Returns: str, its member that has the saved registers."""

    # Builds with AddressSanitizer switch with swapcontext.
    return "context" if "context" in typeof(field(context, "_context")).members else "jmpbuf"

def thread_frames(context):
    """Unwinds a thread. The saved registers of one that is running are stale, so it takes its shard's.

    Args:
        context (value): a seastar::thread_context
    Returns:
        list[dict]: as in `stack --json`
    """
    link = field(context, "_context")
    for shard in shards("all"):
        if int(_current(shard)) == address(link):
            return shard_frames(shard)
    return frames(field(link, _registers(context)))

def shard_frames(shard):
    """Args: shard (struct). Returns: list[dict], the stack that it is on."""
    record = run("thread %d stack" % shard.thread.id)[0]
    if "frames" not in record:
        fail(record["error"]["message"])
    return record["frames"]

def own_frame(stack):
    """Args: stack (list[dict]). Returns: dict, the innermost frame outside Seastar and the C library; empty if none."""
    for frame in stack:
        name = frame.get("function", "")
        if "file" in frame and name and not name.startswith(("seastar::", "std::", "_")):
            return frame
    return {}

def thread_name(context, stack = []):
    """Names a thread by the outermost function that is the program's own, or else by what it was given to run.

    Args:
        context (value): a seastar::thread_context
        stack (list[dict]): its frames, if they are at hand
    Returns:
        str: the name
    """
    given = callable_name(field(context, "_func")) or "unknown"

    # Unwinding can go on past the thread's first function, into the stack that created it.
    ends = [i for i, frame in enumerate(stack) if frame.get("function") == THREAD + "::main"]
    return own_frame(reversed(stack[:ends[0]] if ends else stack)).get("function") or (template_arguments(given, "seastar::async") + [given])[0]

def where(frame):
    """Args: frame (dict). Returns: str, its file and line, or "-"."""
    return "%s:%d" % (frame["file"].rpartition("/")[2], frame["line"]) if frame.get("file") else "-"

def command_seastar_threads():
    """Show each seastar::thread with its stack.

    To see a frame's variables, give the thread's "context" to the command of that name:

      context CONTEXT frame 3 locals
    """
    rows, lines = [], []
    for shard in shards():
        current = running_thread(shard)
        for context in _all_threads(shard):
            row = {"shard": shard.id, "address": hex(address(context))}
            if current and int(current) == address(context):
                row["running"], (stack, error) = True, catch(shard_frames, shard)
            else:
                member = _registers(context)
                row["context"] = "((seastar::thread_context*)%s)->_context.%s" % (row["address"], member)
                stack, error = catch(frames, field(field(context, "_context"), member))
            row.update(function = thread_name(context, stack or []), frames = stack or [])
            lines.append("Shard %d, thread %s: %s" % (shard.id, row["address"], abridged(row["function"])))
            lines.append("  context " + row["context"] if "context" in row else "  running")
            for i, frame in enumerate(row["frames"]):
                place = " at " + where(frame) if frame.get("file") else ""
                lines.append("  #%d  %s%s" % (i, abridged(frame.get("function", "??")), place))
            if error:
                row["error"] = {"code": error.code, "message": error.message}
                lines.append("  " + error.message)
            rows.append(row)
    emit(rows, text = "\n".join(lines) or "There is no seastar::thread.")
