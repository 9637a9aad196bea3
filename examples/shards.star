"""A label, a printer and a command for examples/server. Loading this does not pause the process."""

def task(t):
    """Args: t (value), a task. Returns: string, the task in a few words."""
    return "%s %s" % (t.op, t.key)

def command_backlog(least = "1"):
    """List the shards that have at least LEAST tasks waiting."""
    rows = []
    for thread in threads():
        engine = not thread.shares_tls and thread.eval("local_engine")
        if engine and len(engine._tasks) >= int(least):
            rows.append({"shard": engine._id, "queued": len(engine._tasks), "next": engine._tasks[:2]})
    emit(rows)

label("shard", "local_engine->_id")
printer("task", task)
