"""Emits records whose keys would repeat."""

def main():
    emit({1: "number", "1": "text"})
    emit(truncated = "mine", long = ref("*(int *)&derived@3"))
