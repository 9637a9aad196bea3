"""Shows the threads that share TLS as a script sees them."""

def main():
    emit(
        counters = [t.eval("counter") for t in threads("shard=0-1")],
        owners = sorted([t.shares_tls for t in threads() if t.shares_tls]),
    )
