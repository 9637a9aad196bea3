"""The queues between shards, and those in front of disks."""

load("shards.star", "pointer", "shards")

def command_smp_queues():
    """Show the calls that each shard has made to others, and that have not returned.

    "in_flight" calls have been handed over. "unsent" ones are still with the sender, which
    sends them when it next polls, if the receiver has room. The table leaves out idle pairs.
    """
    rows, everyone = [], shards("all")
    for sender in shards():
        queues = pointer(sender.thread, "seastar::smp::_qs", "seastar::smp_message_queue *")
        for receiver in everyone:
            if receiver.id != sender.id:
                queue = queues[receiver.id][sender.id]
                unsent = len(queue._tx.a.pending_fifo)
                rows.append({"from": sender.id, "to": receiver.id, "in_flight": queue._current_queue_length, "unsent": unsent})
    busy = [row for row in rows if row["in_flight"] or row["unsent"]]
    emit(rows, text = busy or "No call between shards is under way.")

def command_io_queues():
    """Show the disk requests of each shard: those that wait for their turn, and those that the kernel has."""
    rows = []
    for shard in shards():
        # Several devices can share a queue.
        queues = {address(deref(queue)): queue for _, queue in items(shard.reactor._io_queues)}
        for at, queue in queues.items():
            rows.append({
                "shard": shard.id,
                "mountpoint": queue._group._config.mountpoint,
                "address": hex(at),
                "queued": queue._queued_requests,
                "executing": queue._requests_executing,
                "completed": queue._requests_completed,
            })
    emit(rows, text = rows or "There is no I/O queue.")
