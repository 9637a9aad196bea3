"""The timers that are armed."""

load("names.star", "callable_name", "table")
load("shards.star", "now", "shards", "word")

# For each clock, the reactor's set of timers, and its list of those whose callbacks are about to run.
_CLOCKS = {
    "steady": ("_timers", "_expired_timers"),
    "lowres": ("_lowres_timers", "_expired_lowres_timers"),
    "manual": ("_manual_timers", "_expired_manual_timers"),
}

_NEVER = (1 << 63) - 1

def _nanoseconds(time):
    """Args: time (value), a time_point, or an optional duration that is set. Returns: int, the count that it starts with."""
    return word(address(time))

def _armed(reactor, clock):
    """Args: reactor (value), clock (str). Returns: list[value], the timers, the next to fire first."""
    pending, expired = _CLOCKS[clock]
    lists = list(field(field(reactor, pending), "_buckets")) + [field(reactor, expired)]
    return sorted([timer for timers in lists for timer in timers], key = lambda timer: _nanoseconds(field(timer, "_expiry")))

def command_timers():
    """List the armed timers, with their callbacks.

    Times are in seconds. "due" counts from the last time that any shard polled, so it is negative
    for a timer that a stalled shard should have run. A timer that fires once has no period.
    """
    rows, latest = [], now()
    for shard in shards():
        for clock in _CLOCKS:
            for timer in _armed(shard.reactor, clock):
                row = {"shard": shard.id, "clock": clock, "address": hex(address(timer))}
                expiry = _nanoseconds(field(timer, "_expiry"))
                if clock != "manual" and expiry != _NEVER:
                    row["due"] = (expiry - latest) // 1000000 / 1e3
                if native(field(timer, "_period")) != None:
                    row["period"] = _nanoseconds(field(timer, "_period")) / 1e9
                rows.append(dict(row, callback = callable_name(field(timer, "_callback"))))
    emit(rows, text = table(rows, "shard", "clock", "address", "due", "period", "callback") or "No timer is armed.")
