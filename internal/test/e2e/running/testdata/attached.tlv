# One command, so that --no-stop keeps the process paused throughout. The first result tells the test that it is.
break bumper
continue
next
step
print shard, round
stepout
