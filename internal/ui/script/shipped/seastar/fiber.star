"""A fiber: the chain of tasks that wait for each other, which is to futures what a stack is to calls."""

load("names.star", "abridged", "code_name", "is_coroutine", "place_of_lambda")
load("tasks.star", "PROMISE_OFFSET")
load("threads.star", "THREAD", "own_frame", "thread_frames", "thread_name", "where")
load("waiting.star", "WAKER", "as_object", "awaited", "is_task", "waiter")

_LONGEST = 10000

def _task_of(start):
    """Finds the task that the user means.

    Args:
        start (value | int): a task, a coroutine's frame or handle, or a promise or future that a task waits for
    Returns:
        int: the task's address
    """
    if type(start) == "value":
        t = typeof(start).underlying
        pointer = t.name.endswith("*")
        template = (t.target.underlying if pointer else t).name.removeprefix("const ").partition("<")[0]
        if template in ("seastar::future", "seastar::promise"):
            promise = field(start, "_promise") if template == "seastar::future" else start
            if template == "seastar::future" and not promise or not field(promise, "_task"):
                fail("no task waits for this " + template)
            return int(field(promise, "_task"))
        if template.endswith("::coroutine_handle"):
            start = words(address(start), 1)[0]
        elif pointer or type(native(start)) == "int":
            start = int(start) if pointer else native(start)
        else:
            start = address(deref(start) if template.endswith("_ptr") else start)
    if type(start) != "int" or not start:
        fail("a task is needed here, or its address")
    if catch(words, start, 1)[1]:
        fail("there is no seastar::task at %s: the address cannot be read" % hex(start))
    if is_coroutine(catch(class_name, start + PROMISE_OFFSET)[0] or "") and not class_name(start):
        return start + PROMISE_OFFSET
    if not is_task(start):
        fail("there is no seastar::task at %s%s" % (hex(start), ", but a " + class_name(start) if class_name(start) else ""))
    return start

def _resume_point(task):
    """Args: task (int). Returns: dict, the file and line of the call that made it wait, if Seastar records them."""
    base = cast(task, "seastar::task *")
    if "_resume_point" not in typeof(deref(base)).members:
        return {}
    point = fields(field(base, "_resume_point"))[0][1]  # the C++ libraries differ in the name of this pointer
    return {"file": point._M_file_name, "line": point._M_line} if point else {}

def _variables(task):
    """Args: task (int). Returns: dict, a coroutine's parameters and locals, or what a lambda has captured."""
    if is_coroutine(class_name(task)):
        suspended = coroutine(task - PROMISE_OFFSET)
        return suspended.variables if suspended else fail("the coroutine has no debug information")
    found = as_object(task)
    for name in ("_func", "_action"):
        if name in typeof(found).members and class_name(task) != THREAD:
            # gcc puts two underscores before the name of a capture.
            return {name.removeprefix("__"): value for name, value in fields(field(found, name))}
    return {}

def task_frame(task):
    """Gives expressions the variables of a suspended task, as in task_frame(0x6000001c2010).key.

    Args:
        task (value | int): as for `fiber`
    Returns:
        struct: the variables
    """
    return struct(**_variables(_task_of(task)))

def _frame(task):
    """Args: task (int). Returns: dict, its record in a fiber."""
    name = class_name(task) or "unknown"
    frame = {"function": code_name(name), "address": hex(task), "task": hex(task), "kind": "task", "type": name}
    if name == THREAD:
        context = as_object(task)
        own = own_frame(catch(thread_frames, context)[0] or [])
        frame.update(kind = "thread", function = thread_name(context))
        frame.update([(key, own[key]) for key in ("function", "file", "line") if key in own])
        return frame
    if name.startswith("seastar::continuation<"):
        frame["kind"] = "continuation"
    elif is_coroutine(name):
        frame.update(kind = "coroutine", address = hex(task - PROMISE_OFFSET))
        suspended = catch(coroutine, task - PROMISE_OFFSET)[0]
        if suspended:
            frame["function"] = suspended.function
            if suspended.line:
                return dict(frame, file = suspended.file, line = suspended.line)
    return dict(frame, **(_resume_point(task) or place_of_lambda(frame["function"])))

def _forward(task):
    """Args: task (int). Returns: tuple[int | None, str], its waiter, or else why the fiber ends."""
    following, error = catch(waiter, task)
    if error:
        return None, "The next task cannot be found: " + error.message
    if following == None:
        return None, "The last task has no promise or pointer that tlv knows to lead to a waiter."
    return following, "No task waits for the last one."

def _backward(task):
    """Args: task (int). Returns: tuple[int | None, str], the task that it waits for, or else why the fiber ends."""
    owner, promise = awaited(task)
    if promise:
        return None, "The first task waits for the promise at %s, which is part of no task." % hex(promise)
    return owner, "No promise leads to the first task: it is queued or running, or waits in another way."

def _follow(task, step):
    """Args: task (int), step (function) _forward or _backward. Returns: tuple[list[int], str], the tasks, and why they end."""
    tasks = {}
    while task:
        if task in tasks:
            return list(tasks), "The tasks wait for each other in a circle, back to %s." % hex(task)
        if len(tasks) == _LONGEST:
            return list(tasks), "The fiber goes on beyond %d tasks." % _LONGEST
        tasks[task] = True
        task, end = step(task)
    return list(tasks), end

def command_fiber(args):
    """Show who waits for a task, through coroutines, continuations and threads.

    ARGS are [-back] [-locals] TASK.

    TASK is an expression: a task or its address, a coroutine's handle or frame, or a promise or
    future, which stands for the task that waits for it. The innermost task comes first.

    -back    shows what TASK waits for instead. This may search memory, as `find` does.
    -locals  adds each task's variables. For one of them, use `print task_frame(TASK).NAME`.
    """
    options, rest = [], args.strip()
    while rest.startswith("-"):
        option, _, rest = rest.partition(" ")
        if option not in ("-back", "-locals"):
            fail("fiber has no option %s; it has -back and -locals" % option)
        options.append(option)
        rest = rest.strip()
    if not rest:
        fail("fiber needs a task; `tasks` and `shards` show some")

    backward = "-back" in options
    tasks, end = _follow(_task_of(ref(rest)), _backward if backward else _forward)

    # What wakes a thread is a detail of that thread.
    tasks = [task for task in (reversed(tasks) if backward else tasks) if catch(class_name, task)[0] != WAKER]
    chain, lines = [], []
    for i, task in enumerate(tasks):
        frame, error = catch(_frame, task)
        frame = frame or {"function": "unknown", "address": hex(task), "task": hex(task), "kind": "task"}
        place = " at " + where(frame) if "file" in frame and where(frame) not in frame["function"] else ""
        lines.append("#%d  %s  %s %s%s" % (i, frame["task"], frame["kind"], abridged(frame["function"]), place))
        if "-locals" in options and not error:
            frame["variables"], error = catch(_variables, task)
            lines.extend(["      %s = %s" % (name, catch(str, value)[0] or "<unreadable>") for name, value in (frame["variables"] or {}).items()])
        if error:
            frame["error"] = {"code": error.code, "message": error.message}
            lines.append("      " + error.message)
        chain.append(frame)
    emit({"frames": chain, "end": end}, text = "\n".join([end] + lines if backward else lines + [end]))
