def main():
    emit({"names": [f["function"] for f in frames(ref("live"))[:3]], "same": frames(ref("&live")) == run("stack -context live")[0]["frames"]})
