"""Reports the shard of examples/server that has the longest queue, and what is in it."""

def main():
    engines = [thread.eval("local_engine") for thread in threads() if not thread.shares_tls]
    engines = [engine for engine in engines if engine]
    worst = max(engines, key = lambda engine: len(engine._tasks))

    waiting = {}
    for task in worst._tasks:
        waiting[task.key] = waiting.get(task.key, 0) + 1
    key = max(waiting, key = waiting.get) if waiting else None

    emit(
        shards = len(engines),
        shard = worst._id,
        queued = len(worst._tasks),
        key = key,
        queued_for_key = waiting.get(key, 0),
    )
