"""What each shard runs, and what waits in its queues."""

load("names.star", "code_name", "is_coroutine", "table")
load("shards.star", "last_poll", "now", "shards", "word")
load("threads.star", "own_frame", "running_thread", "shard_frames", "thread_name")

# A coroutine's frame starts with two pointers to functions. Its promise, which is the task, follows.
PROMISE_OFFSET = 16

# A task that has kept its shard from polling for this many seconds is a stall. The usual quota is 0.0005.
_STALL = 0.1

def describe(task):
    """Says what a task is.

    Args:
        task (int): its address
    Returns:
        dict: its class as "type", and as "function" the code that it will run
    """
    name = class_name(task)
    if not name:
        return {"type": "unknown", "function": "unknown"}
    frame = is_coroutine(name) and catch(coroutine, task - PROMISE_OFFSET)[0]
    return {"type": name, "function": frame.function if frame else code_name(name)}

def _queued(queue):
    """Args: queue (value), a task_queue. Returns: list[int], its tasks from the front, in at most two reads."""
    length, impl = len(queue._q), field(field(queue, "_q"), "_impl")
    if not length:
        return []
    storage, first = int(field(impl, "storage")), impl.begin % impl.capacity
    before_wrap = min(length, impl.capacity - first)
    return words(storage + 8 * first, before_wrap) + words(storage, length - before_wrap)

def _kinds(tasks):
    """Groups tasks by their vtable, and coroutines also by their resume function.

    Args:
        tasks (list[int]): addresses
    Returns:
        list[list[int]]: the tasks of each kind
    """
    kinds, coroutines = {}, {}
    for task in tasks:
        kind = word(task)
        if kind not in coroutines:
            coroutines[kind] = is_coroutine(class_name(task) or "")
        if coroutines[kind]:
            kind = (kind, word(task - PROMISE_OFFSET))
        kinds.setdefault(kind, []).append(task)
    return kinds.values()

def command_tasks(option = ""):
    """Count the tasks in the queues, by shard, queue and class.

    The most numerous come first. "function" is the coroutine or callable that they will run, and
    "task" is the first of them, for `fiber`. With -list, there is a row for each task, in the
    order of its queue.

      thread shard=1 tasks -list
    """
    if option not in ("", "-list"):
        fail("tasks has no option %s; it has -list" % option)
    rows = []
    for shard in shards():
        for queue in [deref(queue) for queue in shard.reactor._task_queues if queue]:
            tasks, listed = _queued(queue), {}
            for kind in _kinds(tasks):
                row = dict({"shard": shard.id, "queue": queue._name}, **describe(kind[0]))
                if option:
                    listed.update([(task, row) for task in kind])
                else:
                    rows.append(dict(row, count = len(kind), task = hex(kind[0])))
            rows.extend([dict(listed[task], task = hex(task)) for task in tasks if option])
    if not option:
        rows = sorted(rows, key = lambda row: -row["count"])
    columns = ["shard", "queue"] + ([] if option else ["count"]) + ["task", "function"]
    emit(rows, text = table(rows, *columns) or "No task is queued.")

def _running(shard):
    """Args: shard (struct). Returns: dict, the task or seastar::thread that has the processor, if any."""
    thread = running_thread(shard)
    if thread:
        return {"running": "seastar::thread %s" % thread_name(thread), "task": hex(int(thread))}
    task = int(field(shard.reactor, "_current_task"))
    return {"running": describe(task)["function"], "task": hex(task)} if task else {}

def _outside_tasks(shard):
    """Timers' callbacks and pollers can block a shard too. They are no tasks, so only its stack shows them.

    Args:
        shard (struct): one that is late, and runs no task
    Returns:
        dict: as _running does; empty if the shard was asleep and is just being woken
    """
    stack = catch(shard_frames, shard)[0] or []
    names = [frame.get("function", "") for frame in stack]
    if any([name.endswith(("::wait_and_process_events", "reactor::sleep", "reactor::try_sleep")) for name in names]):
        return {}
    loop = [i for i, name in enumerate(names) if name.startswith("seastar::reactor::")]
    own = own_frame(stack[:loop[0]] if loop else stack)
    return {"running": own.get("function") or (names[loop[0]] if loop else "unknown")}

def _reported_stall(reactor):
    """Asks Seastar's own detector, which also works when no other shard's clock runs.

    Args:
        reactor (value): a seastar::reactor
    Returns:
        float: at least how many seconds the current task has run; 0 if none was reported
    """
    detector = deref(reactor._cpu_stall_detector)
    if detector._report_at <= 1 or detector._last_tasks_processed_seen != reactor._global_tasks_processed:
        return 0.0

    # It doubles its patience after each report.
    return word(address(field(detector, "_threshold"))) * (detector._report_at // 2) / 1e9

def command_shards():
    """Show what each shard is running, and its backlog.

    The state is sleeping, polling, running or STALLED. A shard is stalled if a task or a timer's
    callback has kept it from polling for 0.1 s, or Seastar's stall detector has reported its task.
    "stalled_for" is a lower bound, in seconds. Go on with `thread shard=N stack`.
    """
    rows, latest = [], now()
    for shard in shards():
        reactor, running = shard.reactor, _running(shard)
        queued = sum([len(queue._q) for queue in reactor._task_queues if queue])
        row = {"shard": shard.id, "thread": shard.thread.id, "state": "sleeping" if reactor._sleeping else "polling", "queued": queued}
        behind = (latest - last_poll(shard)) // 1000000 / 1e3
        if not running and not reactor._sleeping and last_poll(shard) and behind >= _STALL:
            running = _outside_tasks(shard)
        if running:
            # The detector's class is described only if the program includes its header, or Seastar has debug information.
            reported = catch(_reported_stall, reactor)[0] or 0.0
            row["state"] = "running"
            if reported or behind >= _STALL:
                row.update(state = "STALLED", stalled_for = max(behind, reported))
        rows.append(dict(row, **running))
    emit(rows, text = table(rows, "shard", "thread", "state", "stalled_for", "queued", "task", "running"))
